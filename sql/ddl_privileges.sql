CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA own AUTHORIZATION regress_owner;
GRANT USAGE ON SCHEMA own TO regress_reader;
SET search_path = own;

SET ROLE regress_owner;
CREATE TABLE t (id int PRIMARY KEY) USING dyntable;
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER dyntable TO regress_owner;

-- With USAGE on the server, an ordinary role can do everything to its own tables.
SET ROLE regress_owner;
CREATE TABLE first USING dyntable AS SELECT g AS id, g AS secret FROM generate_series(1, 3) g;
ALTER TABLE first ADD PRIMARY KEY (id), ADD note text DEFAULT 'note', ALTER secret TYPE text;
ALTER TABLE first RENAME TO t;
ALTER TABLE t SET (compression = zstd);
VACUUM FULL ANALYZE t;
COPY t TO STDOUT;
GRANT SELECT (id), INSERT ON t TO regress_reader;

-- Another role gets no further through any of our commands.
SET ROLE regress_reader;
\set VERBOSITY sqlstate
COPY t (id) TO STDOUT;
COPY t TO STDOUT;
SELECT secret FROM "t$storage";
INSERT INTO "t$storage" VALUES (9);
TRUNCATE t;
TRUNCATE "t$storage";
ALTER TABLE t DROP CONSTRAINT t_pkey;
ALTER TABLE t SET (compression = none);
ALTER TABLE t RENAME secret TO open;
DROP TABLE t;
BEGIN;
LOCK TABLE t;
ROLLBACK;

-- Nor by the settings of a restore.
SET check_function_bodies = off;
SELECT set_config('search_path', '', false);
DROP TABLE own."t$storage";
CREATE TABLE own."t$storage" ();
RESET check_function_bodies;
SET search_path = own;

-- A grant on the storage relation alone shows nothing.
SET ROLE regress_owner;
GRANT ALL ON "t$storage" TO regress_reader;
SET ROLE regress_reader;
SELECT * FROM "t$storage";
COPY "t$storage" TO STDOUT;
TRUNCATE "t$storage";
SET ROLE regress_owner;
REVOKE ALL ON t FROM regress_reader;
SELECT has_table_privilege('regress_reader', '"t$storage"', 'SELECT');

-- A grant on the table is enough for pg_dump.
GRANT SELECT ON t TO regress_reader;
SET ROLE regress_reader;
BEGIN;
LOCK TABLE "t$storage" IN ACCESS SHARE MODE;
COPY "t$storage" TO STDOUT;
COMMIT;

RESET ROLE;
DROP OWNED BY regress_owner, regress_reader;
DROP ROLE regress_owner, regress_reader;
