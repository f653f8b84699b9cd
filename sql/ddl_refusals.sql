CREATE TABLE dyn (id int PRIMARY KEY, v int) USING dyntable;
CREATE TABLE heap (id int PRIMARY KEY);

CREATE TABLE bad (id int REFERENCES heap) USING dyntable;
CREATE TABLE bad (id int REFERENCES dyn);
ALTER TABLE dyn ADD FOREIGN KEY (v) REFERENCES heap;
ALTER TABLE heap ADD v int REFERENCES dyn;

ALTER TABLE dyn ADD EXCLUDE (v WITH =);

ALTER TABLE dyn ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON dyn USING (true);

ALTER TABLE dyn SET UNLOGGED;
ALTER TABLE dyn SET LOGGED, SET ACCESS METHOD dyntable;
ALTER TABLE dyn SET ACCESS METHOD heap;
ALTER TABLE heap SET ACCESS METHOD dyntable;

CREATE PUBLICATION bad FOR TABLE heap, dyn;
CREATE PUBLICATION bad FOR TABLE "dyn$storage";

-- No command changes a table while the session reads the past.
SELECT dyntable.generate_timestamp() AS ts \gset
SET dyntable.read_timestamp = :ts;
\set VERBOSITY sqlstate
TRUNCATE dyn;
ALTER TABLE dyn ALTER v TYPE text;
\set VERBOSITY default
RESET dyntable.read_timestamp;

-- An event trigger sees the catalogs changed before the rows are.
CREATE FUNCTION peek() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM FROM dyn; END $$;
CREATE EVENT TRIGGER peek ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION peek();
\set VERBOSITY terse
ALTER TABLE dyn ALTER v TYPE text;
DROP FUNCTION peek CASCADE;
DROP TABLE dyn, heap;

-- The end of the session would take a column that the table cannot do without.
CREATE DOMAIN pg_temp.moment AS timestamptz;
CREATE DOMAIN lasting AS pg_temp.moment;
CREATE COLLATION pg_temp.bytes FROM "C";
CREATE TABLE fleeting (k lasting PRIMARY KEY) USING dyntable;
CREATE TABLE fleeting (k text COLLATE pg_temp.bytes PRIMARY KEY) USING dyntable;
CREATE TABLE fleeting (k int PRIMARY KEY, at pg_temp.moment) USING dyntable;
ALTER TABLE fleeting SET (ttl_column = at);
DROP TABLE fleeting;
DROP DOMAIN lasting, pg_temp.moment;
DROP COLLATION pg_temp.bytes;
