-- CREATE TABLE AS
CREATE TABLE squares (n, square) USING dyntable WITH (key = n) AS
    SELECT g, g * g, 'x' || g AS label FROM generate_series(3, 1, -1) g;
\echo :ROW_COUNT
SELECT * FROM squares;
CREATE TABLE IF NOT EXISTS squares USING dyntable AS SELECT 1 / 0;
CREATE TABLE no_data USING dyntable AS SELECT * FROM squares WITH NO DATA;
SELECT * FROM no_data;
PREPARE above(int) AS SELECT * FROM squares WHERE n > $1;
CREATE TABLE executed USING dyntable AS EXECUTE above(1);
SELECT * FROM executed;
CREATE TABLE bad USING dyntable WITH (key = n) AS SELECT 1 AS n FROM squares;
CREATE TABLE bad USING dyntable WITH (key = n) AS SELECT NULL::int AS n;
CREATE TABLE bad (a, b) USING dyntable AS SELECT 1;
SELECT to_regclass('bad');
DROP TABLE squares, no_data, executed;

-- LIKE, from a heap table and from a dynamic one
CREATE TABLE original (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    v int NOT NULL DEFAULT 7 CHECK (v > 0),
    twice int GENERATED ALWAYS AS (v * 2) STORED);
COMMENT ON COLUMN original.v IS 'the value';
CREATE TABLE first_copy (LIKE original INCLUDING ALL, extra text) USING dyntable;
CREATE FOREIGN TABLE second_copy (LIKE first_copy INCLUDING ALL) SERVER dyntable;
CREATE TABLE bare_copy (LIKE first_copy) USING dyntable;
CREATE TABLE heap_copy (LIKE first_copy INCLUDING ALL) USING heap;
SELECT c.oid::regclass, ftoptions, col_description(c.oid, 2),
       ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n' ORDER BY 1) AS constraints
FROM pg_class c LEFT JOIN pg_foreign_table ON ftrelid = c.oid WHERE relname ~ '^[a-z]+_copy$' ORDER BY relname;
INSERT INTO second_copy DEFAULT VALUES RETURNING *;
INSERT INTO second_copy (v) VALUES (0);
INSERT INTO bare_copy (id) VALUES (1);

DROP TABLE original, first_copy, second_copy, bare_copy, heap_copy;
