-- Nothing of ours goes by the search path, and names and options stay data.
CREATE SCHEMA trap;
CREATE FUNCTION trap.sprung() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
	RAISE 'a trap was sprung';
END $$;
DO $$
DECLARE
	type text;
BEGIN
	FOREACH type IN ARRAY '{text, name, oid, int4, int8, xid}'::text[] LOOP
		EXECUTE format('CREATE FUNCTION trap.equal(%1$s, %1$s) RETURNS bool RETURN trap.sprung();
			CREATE OPERATOR trap.= (FUNCTION = trap.equal, LEFTARG = %1$s, RIGHTARG = %1$s)', type);
	END LOOP;
END $$;
CREATE FUNCTION trap.pg_prepared_xact() RETURNS bool RETURN trap.sprung();
CREATE FUNCTION trap.age(xid) RETURNS bool RETURN trap.sprung();
CREATE FUNCTION trap.tablet_status(regclass) RETURNS bool RETURN trap.sprung();
CREATE VIEW trap.clock AS SELECT trap.sprung();
CREATE VIEW trap.pg_foreign_table AS SELECT trap.sprung();
CREATE VIEW trap.pg_stat_activity AS SELECT trap.sprung();
CREATE TEMP VIEW "t'; --""$storage" AS SELECT trap.sprung();
SET search_path = trap, pg_catalog;
\set VERBOSITY terse
SELECT 1 = 1;

\set t '"t''; --"""'
CREATE TABLE :t ("k""); --" int PRIMARY KEY, "%s, v" text) USING dyntable;
INSERT INTO :t VALUES (1, 'one'), (2, 'two');
BEGIN;
INSERT INTO :t VALUES (2, 'deux') ON CONFLICT ("k""); --") DO UPDATE SET "%s, v" = excluded."%s, v";
PREPARE TRANSACTION 'it''s; --';
COMMIT PREPARED 'it''s; --';
SELECT dyntable.flush(:'t'), dyntable.compact(:'t');
SELECT * FROM dyntable.verify(:'t');
SELECT * FROM dyntable.salvage(:'t');
ALTER TABLE :t ALTER "k""); --" TYPE bigint;
ALTER TABLE :t RENAME "k""); --" TO "a, ""b";
ALTER FOREIGN TABLE :t OPTIONS (SET key '"%s, v", "a, ""b"');
ALTER FOREIGN TABLE :t OPTIONS (SET key 'x); SELECT trap.sprung(); --');
ALTER TABLE :t SET (min_data_ttl = '1 s''; SELECT trap.sprung(); --');
VACUUM ANALYZE :t;
COPY :t TO STDOUT;
SELECT table_name, min_key, max_key FROM dyntable.chunks WHERE table_name OPERATOR(pg_catalog.=) :'t'::regclass;
SELECT table_name FROM dyntable.tables WHERE table_name OPERATOR(pg_catalog.=) :'t'::regclass;
SELECT FROM dyntable.space_holders \g /dev/null
TRUNCATE :t;

RESET search_path;
SET client_min_messages = warning;
DROP SCHEMA trap CASCADE;
