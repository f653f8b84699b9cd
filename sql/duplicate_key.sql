-- A duplicate key fails with a heap table's message and error fields.
CREATE TABLE dup ("Region" text, id numeric, v int, PRIMARY KEY (id, "Region")) USING dyntable;
INSERT INTO dup VALUES ('north', 2.50, 1);
INSERT INTO dup VALUES ('north', 2.5, 2);
INSERT INTO dup VALUES ('south', 1, 1), ('south', 1, 2);

DO $$
DECLARE
	constraint_name text;
	table_name text;
	schema_name text;
BEGIN
	INSERT INTO dup VALUES ('north', 2.5, 2);
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS constraint_name = CONSTRAINT_NAME, table_name = TABLE_NAME,
		schema_name = SCHEMA_NAME;
	RAISE NOTICE '% on % of %.%', SQLSTATE, constraint_name, schema_name, table_name;
END $$;

-- The key is shown only to a role that may read all of it.
CREATE ROLE regress_dup_writer;
GRANT INSERT, SELECT (id) ON dup TO regress_dup_writer;
SET ROLE regress_dup_writer;
INSERT INTO dup VALUES ('north', 2.5, 2);
RESET ROLE;
GRANT SELECT ("Region") ON dup TO regress_dup_writer;
SET ROLE regress_dup_writer;
INSERT INTO dup VALUES ('north', 2.5, 2);
RESET ROLE;

SELECT * FROM dup;
DROP TABLE dup;
DROP ROLE regress_dup_writer;
