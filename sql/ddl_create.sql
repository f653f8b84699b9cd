-- The three spellings of a key give the same table.
CREATE FOREIGN TABLE by_column (id bigint PRIMARY KEY, v text) SERVER dyntable;
CREATE FOREIGN TABLE by_option (id bigint, v text) SERVER dyntable OPTIONS (key 'ID');
CREATE TABLE by_method (id bigint, v text, CONSTRAINT chosen PRIMARY KEY (id)) USING dyntable;
CREATE FOREIGN TABLE keyless (v text) SERVER dyntable;
CREATE FOREIGN TABLE quoted ("A, b" int, "select" int, PRIMARY KEY ("select", "A, b")) SERVER dyntable;
SELECT ftrelid::regclass, ftoptions,
       ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = ftrelid AND attnum > 0 AND attnotnull ORDER BY attnum) AS not_null,
       ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = ftrelid AND contype = 'c') AS key_name
FROM pg_foreign_table ORDER BY ftrelid::regclass::text;

INSERT INTO by_method VALUES (1, 'one');
INSERT INTO by_method VALUES (1, 'again');
INSERT INTO keyless VALUES ('b'), ('a'), ('b');
SELECT * FROM keyless;
CREATE TABLE IF NOT EXISTS by_method (other int PRIMARY KEY) USING dyntable;
CREATE TABLE by_method (other int PRIMARY KEY) USING dyntable;
SELECT * FROM by_method;
DROP TABLE by_column, by_option, by_method, keyless, quoted;

-- Bad keys leave nothing behind.
CREATE TABLE bad (a int PRIMARY KEY, b int PRIMARY KEY) USING dyntable;
CREATE FOREIGN TABLE bad (a int PRIMARY KEY) SERVER dyntable OPTIONS (key 'a');
CREATE TABLE bad (a int, PRIMARY KEY (b)) USING dyntable;
CREATE TABLE bad (a int, PRIMARY KEY (a, a)) USING dyntable;
CREATE TABLE bad (a int, PRIMARY KEY (ctid)) USING dyntable;
CREATE TABLE bad (a point PRIMARY KEY) USING dyntable;
CREATE TABLE bad (a int PRIMARY KEY DEFERRABLE) USING dyntable;
CREATE TEMP TABLE bad (a int PRIMARY KEY) USING dyntable;
CREATE UNLOGGED TABLE bad (a int PRIMARY KEY) USING dyntable;
CREATE TABLE bad (a int) USING dyntable_storage;
SELECT count(*) FROM pg_class WHERE relname LIKE 'bad%';

-- Creation is transactional, also inside CREATE SCHEMA.
BEGIN;
CREATE SCHEMA made CREATE TABLE t (id serial PRIMARY KEY NOT DEFERRABLE) USING dyntable;
INSERT INTO made.t DEFAULT VALUES;
SELECT * FROM made.t;
ROLLBACK;
SELECT to_regclass('made.t');

-- Long names that begin alike get storage relations of their own.
CREATE TABLE a_table_whose_name_takes_all_the_sixty_three_bytes_it_can_get_1 (id int PRIMARY KEY) USING dyntable;
CREATE TABLE a_table_whose_name_takes_all_the_sixty_three_bytes_it_can_get_2 (id int PRIMARY KEY) USING dyntable;
SELECT relname FROM pg_class WHERE relname LIKE 'a\_table%' AND relkind = 'r' ORDER BY 1;
DROP TABLE a_table_whose_name_takes_all_the_sixty_three_bytes_it_can_get_1,
           a_table_whose_name_takes_all_the_sixty_three_bytes_it_can_get_2;

-- A function's cached statement makes the same table each time.
DO $$
BEGIN
    FOR i IN 1..3 LOOP
        CREATE TABLE looped (id int PRIMARY KEY) USING dyntable;
        INSERT INTO looped VALUES (1), (1) ON CONFLICT DO NOTHING;
        RAISE NOTICE '% row', (SELECT count(*) FROM looped);
        DROP TABLE looped;
    END LOOP;
END $$;
