-- Who may make, use and look into an index.
CREATE ROLE regress_index_owner;
CREATE ROLE regress_index_writer;
CREATE SCHEMA guarded AUTHORIZATION regress_index_owner;
GRANT USAGE ON SCHEMA guarded TO regress_index_writer;
GRANT USAGE ON FOREIGN SERVER dyntable TO regress_index_owner;
SET search_path = guarded;

SET ROLE regress_index_owner;
CREATE TABLE secrets (id int PRIMARY KEY, code text UNIQUE) USING dyntable;
INSERT INTO secrets VALUES (1, 'hidden');
CREATE FUNCTION as_owner(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
	AS $$ BEGIN RAISE NOTICE 'run by %', current_user; RETURN $1; END $$;
GRANT INSERT ON secrets TO regress_index_writer;

-- A writer maintains indexes, and learns no more than that there is a conflict.
SET ROLE regress_index_writer;
INSERT INTO secrets VALUES (2, 'other');
INSERT INTO secrets VALUES (3, 'hidden');
INSERT INTO secrets VALUES (3, 'hidden') ON CONFLICT (code) DO NOTHING;
INSERT INTO secrets VALUES (3, 'hidden') ON CONFLICT ON CONSTRAINT secrets_code_key DO NOTHING;
SELECT * FROM dyntable.read_index('secrets_code_key');
SELECT count(*) FROM dyntable.indexes;
CREATE INDEX ON secrets (code);
CREATE INDEX ON "secrets$storage" (code);
\set VERBOSITY sqlstate
REINDEX INDEX secrets_code_key;
\set VERBOSITY default
ALTER INDEX secrets_code_key RENAME TO mine;
ALTER TABLE secrets DROP CONSTRAINT secrets_code_key;

SET ROLE regress_index_owner;
GRANT SELECT ON secrets TO regress_index_writer;
SET ROLE regress_index_writer;
INSERT INTO secrets VALUES (3, 'hidden');
SELECT * FROM dyntable.read_index('secrets_code_key');
SELECT index_name FROM dyntable.indexes;

-- A superuser's build and check run the owner's functions as the owner.
RESET ROLE;
DELETE FROM secrets WHERE id = 2;
CREATE INDEX by_function ON secrets (as_owner(id));
SELECT * FROM dyntable.verify('secrets');
SET ROLE regress_index_writer;
DROP INDEX by_function;
RESET ROLE;

ALTER TABLE secrets OWNER TO regress_index_writer;
SELECT relname, relowner::regrole FROM pg_class
WHERE relnamespace = 'guarded'::regnamespace AND relkind = 'i' ORDER BY 1;

RESET search_path;
DROP TABLE guarded.secrets;
DROP OWNED BY regress_index_owner, regress_index_writer;
DROP ROLE regress_index_owner, regress_index_writer;
