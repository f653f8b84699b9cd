CREATE TABLE cols (id int PRIMARY KEY, a varchar(5), b int) USING dyntable;
INSERT INTO cols VALUES (1, 'one', 10);
SELECT dyntable.flush('cols');
INSERT INTO cols VALUES (2, 'two', 20);
\set remember 'SELECT pg_relation_filenode(''"cols$storage"'') AS file \\gset'
\set rewritten 'SELECT pg_relation_filenode(''"cols$storage"'') <> :file AS rewritten;'

-- These change no stored row.
:remember
ALTER TABLE cols ADD c text NOT NULL DEFAULT 'old', ADD d int, ADD e numeric DEFAULT 1.50;
ALTER TABLE cols ALTER c SET DEFAULT 'new';
ALTER TABLE cols ADD f int, ALTER f SET DEFAULT 6;
ALTER TABLE cols ALTER a TYPE varchar(20), ALTER c TYPE varchar;
ALTER TABLE cols DROP b;
ALTER TABLE cols RENAME a TO name;
ALTER TABLE cols ADD IF NOT EXISTS d text PRIMARY KEY;
INSERT INTO cols (id, name, e) VALUES (3, 'a longer name', NULL);
SELECT * FROM cols;
:rewritten
SELECT dyntable.compact('cols');
UPDATE cols SET d = 1 WHERE id = 1;
SELECT * FROM cols;

-- A rolled-back column leaves no default behind for the next one.
BEGIN;
ALTER TABLE cols ADD g int DEFAULT 1;
SAVEPOINT s;
ALTER TABLE cols ADD h int DEFAULT 2;
ROLLBACK TO s;
ALTER TABLE cols ADD h text;
SELECT id, g, h FROM cols;
ROLLBACK;
ALTER TABLE cols ADD g int NOT NULL;
ALTER TABLE cols DROP d, DROP e, DROP f;

-- These rewrite the table, with the transaction's own changes.
BEGIN;
INSERT INTO cols VALUES (4, '4', 'own');
DELETE FROM cols WHERE id = 2;
ALTER TABLE cols ADD n serial, ADD i int GENERATED ALWAYS AS IDENTITY (START 100),
    ADD twice int GENERATED ALWAYS AS (id * 2) STORED;
INSERT INTO cols (id) VALUES (5);
COMMIT;
SELECT * FROM cols;
:rewritten
ALTER TABLE cols DROP twice, DROP i, ALTER n TYPE float8, ALTER name TYPE int USING length(name) + n;
ALTER TABLE cols ALTER id TYPE text USING 10 - id, ALTER c TYPE text USING c || id;
SELECT *, n / 8 AS eighth FROM cols;

-- A failed rewrite leaves the table whole.
:remember
ALTER TABLE cols ALTER id TYPE int;
ALTER TABLE cols ALTER name TYPE date USING name;
ALTER TABLE cols ALTER name TYPE int USING 1 / (name - 15);
ALTER TABLE cols ALTER c TYPE varchar(3);
ALTER TABLE cols ALTER id TYPE int USING 1;
ALTER TABLE cols ALTER c TYPE text USING NULL;
ALTER TABLE cols ALTER id TYPE point USING point(1, 1);
BEGIN;
ALTER TABLE cols ALTER n TYPE text;
ROLLBACK;
:rewritten
SELECT * FROM cols;

-- More rows than work_mem holds.
TRUNCATE cols;
INSERT INTO cols SELECT g, g, repeat('x', 100) FROM generate_series(1, 5000) g;
SET work_mem = '64kB';
SET dyntable.write_buffer_size = '64kB';
ALTER TABLE cols ALTER id TYPE bigint USING id::bigint;
SELECT count(*), sum(id), sum(name), max(length(c)) FROM cols;
SELECT * FROM dyntable.verify('cols');
DROP TABLE cols;

-- Of two USING clauses for a column, the later one counts, as on a heap table.
CREATE TABLE twice (id int PRIMARY KEY, v int) USING dyntable;
CREATE TABLE heap_twice (id int PRIMARY KEY, v int) USING heap;
INSERT INTO twice VALUES (1, 0);
INSERT INTO heap_twice VALUES (1, 0);
ALTER TABLE twice ALTER v TYPE int USING v + 1, ALTER v TYPE int USING v + 10;
ALTER TABLE heap_twice ALTER v TYPE int USING v + 1, ALTER v TYPE int USING v + 10;
TABLE twice UNION ALL TABLE heap_twice;
DROP TABLE twice, heap_twice;
