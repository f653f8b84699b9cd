-- Unique indexes and constraints, and ON CONFLICT on them.
CREATE TABLE people (
	id int PRIMARY KEY UNIQUE, email text UNIQUE, a int, b int, note text,
	CONSTRAINT pair UNIQUE NULLS NOT DISTINCT (a, b) INCLUDE (note)) USING dyntable;
CREATE UNIQUE INDEX ON people (lower(note)) WHERE id > 0;
SELECT definition FROM dyntable.indexes WHERE table_name = 'people'::regclass ORDER BY index_name;

INSERT INTO people VALUES (1, 'one', 1, 1, 'x'), (2, NULL, 2, NULL, NULL), (3, NULL, 3, 3, NULL);
INSERT INTO people VALUES (4, 'one', 4, 4);
INSERT INTO people VALUES (4, 'four', 2, NULL);
INSERT INTO people VALUES (4, 'four', 4, 4, 'X');
INSERT INTO people VALUES (4, 'four', 4, 4), (5, 'four', 5, 5);
INSERT INTO people VALUES (-4, 'four', 4, 4, 'X');
UPDATE people SET email = 'one' WHERE id = 2;

-- A value is free once its row has let go of it, and follows a row to a new key.
BEGIN;
UPDATE people SET email = 'uno' WHERE id = 1;
UPDATE people SET email = 'one' WHERE id = 2;
UPDATE people SET id = 20 WHERE id = 2;
COMMIT;

-- Without a target, any conflict skips the row, and leaves nothing of it.
INSERT INTO people VALUES (1, 'new', 9, 9), (9, 'one', 9, 9), (9, 'new', 1, 1), (9, 'new', 9, 9),
	(10, 'new', 10, 10)
	ON CONFLICT DO NOTHING RETURNING id, email;

-- With one, the others still raise errors.
INSERT INTO people VALUES (1, 'one', 1, 1) ON CONFLICT (id) DO NOTHING;
INSERT INTO people VALUES (11, 'one', 11, 11) ON CONFLICT (id) DO NOTHING;
INSERT INTO people VALUES (1, 'one', 1, 1) ON CONFLICT (email) DO NOTHING;
INSERT INTO people VALUES (1, 'other', 11, 11) ON CONFLICT (email) DO NOTHING;
INSERT INTO people VALUES (11, 'other', 1, 1) ON CONFLICT (email) DO NOTHING;

INSERT INTO people VALUES (11, 'one', 11, 11), (12, NULL, 12, 12)
	ON CONFLICT (email) DO UPDATE SET note = 'by email ' || excluded.id RETURNING *;
INSERT INTO people VALUES (13, NULL, 2, NULL)
	ON CONFLICT ON CONSTRAINT pair DO UPDATE SET id = excluded.id RETURNING *;
INSERT INTO people VALUES (14, NULL, 3, 3)
	ON CONFLICT (b, a) DO UPDATE SET email = 'three' RETURNING *;
INSERT INTO people VALUES (14, NULL, 14, 14, 'X')
	ON CONFLICT (lower(note)) WHERE id > 0 DO UPDATE SET b = 100 RETURNING *;
INSERT INTO people VALUES (14, 'twice', 14, 14), (15, 'twice', 15, 15)
	ON CONFLICT (email) DO UPDATE SET b = 0;
WITH by_key AS (INSERT INTO people VALUES (1, 'k', 30, 30) ON CONFLICT (id) DO NOTHING),
	by_email AS (INSERT INTO people VALUES (31, 'one', 31, 31) ON CONFLICT (email) DO NOTHING)
INSERT INTO people VALUES (32, 'p', 3, 3) ON CONFLICT (a, b) DO NOTHING;
EXPLAIN (COSTS OFF)
INSERT INTO people VALUES (1) ON CONFLICT (email) DO UPDATE SET a = 1;

-- These targets match no index.
INSERT INTO people VALUES (1) ON CONFLICT (a) DO NOTHING;
INSERT INTO people VALUES (1) ON CONFLICT (lower(note)) DO NOTHING;
INSERT INTO people VALUES (1) ON CONFLICT (email COLLATE "C") DO NOTHING;
TABLE people;
SELECT * FROM dyntable.verify('people');

-- A cached plan follows its arbiter.
PREPARE skip AS INSERT INTO people VALUES (40, 'one', 40, 40) ON CONFLICT (email) DO NOTHING;
EXECUTE skip;
REINDEX INDEX CONCURRENTLY people_email_key;
EXECUTE skip;
ALTER TABLE people DROP CONSTRAINT people_email_key;
EXECUTE skip;

-- A build names a duplicate. An online one leaves an invalid index.
UPDATE people SET email = 'one' WHERE id = 1;
ALTER TABLE people ADD UNIQUE (email);
CREATE UNIQUE INDEX CONCURRENTLY by_email ON people (email);
VACUUM FULL people;
SELECT state FROM dyntable.indexes WHERE index_name = 'by_email'::regclass;
ALTER TABLE people ADD UNIQUE USING INDEX by_email;
DELETE FROM people WHERE id = 1;
REINDEX INDEX by_email;
ALTER TABLE people ADD CONSTRAINT one_email UNIQUE USING INDEX by_email;

-- A constraint and its index keep one name, and go together.
DROP INDEX one_email;
ALTER INDEX one_email RENAME TO sole_email;
ALTER TABLE people RENAME CONSTRAINT pair TO couple;
ALTER TABLE people ADD c int UNIQUE, ADD UNIQUE (c, a);
ALTER TABLE people DROP note, ALTER c TYPE bigint;
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE conrelid = 'people'::regclass AND contype = 'c' ORDER BY 1;
SELECT definition FROM dyntable.indexes WHERE table_name = 'people'::regclass ORDER BY 1;
UPDATE people SET c = 1;
ALTER TABLE people ADD d int DEFAULT 5 UNIQUE;
ALTER TABLE people ALTER email TYPE char(1) USING 'x';

ALTER TABLE people ADD UNIQUE (a) DEFERRABLE;
ALTER TABLE people ADD e int UNIQUE INITIALLY DEFERRED;
ALTER TABLE people ADD UNIQUE (a, a);
ALTER TABLE people ADD UNIQUE (missing);
CREATE TABLE referring (c bigint REFERENCES "people$storage" (c)) USING heap;
DROP TABLE people;
