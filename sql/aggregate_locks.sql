-- Which lock a statement takes, and why.
CREATE FUNCTION lock_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	line text;
	lines text[];
BEGIN
	FOR line IN EXECUTE 'EXPLAIN ' || statement LOOP
		IF line ~ '^ *(Upsert|Row Lock|Lock \w+):' THEN
			lines = lines || trim(line);
		END IF;
	END LOOP;
	RETURN array_to_string(lines, '; ');
END $$;
\pset tuples_only on
\pset format unaligned

CREATE TABLE t (
	k int PRIMARY KEY,
	n int OPTIONS (aggregate 'sum'),
	seen text OPTIONS (shared_write 'on'),
	note text
) USING dyntable;
\set upsert 'INSERT INTO t VALUES (1, 1) ON CONFLICT (k) DO UPDATE '

SELECT lock_of(:'upsert' || 'SET n = t.n + excluded.n');
SELECT lock_of(:'upsert' || 'SET n = 1 + coalesce(t.n, 0), seen = excluded.seen RETURNING k');
SELECT lock_of(:'upsert' || 'SET n = t.n + 1, seen = random()');
SELECT lock_of(:'upsert' || $$SET n = t.n + 1 WHERE t.note = ''$$);
SELECT lock_of('UPDATE t SET n = n - 1 WHERE k = 1');
SELECT lock_of($$UPDATE t SET n = n + length(note), seen = 'x'$$);

-- Exclusive
SELECT lock_of(:'upsert' || 'SET n = t.n + 1 RETURNING n');
SELECT lock_of(:'upsert' || 'SET n = t.n + 1, note = excluded.note');
SELECT lock_of(:'upsert' || 'SET n = t.n + 1 WHERE t.n < 5');
SELECT lock_of('UPDATE t SET n = n * 2');
SELECT lock_of('UPDATE t SET n = n + n');
SELECT lock_of('UPDATE t SET n = n + 1.5');
SELECT lock_of('UPDATE t SET n = n + random()::int');
SELECT lock_of('UPDATE t SET n = coalesce(n, 5) + 1');
SELECT lock_of('UPDATE t SET n = greatest(n, 1)');
SELECT lock_of('UPDATE t SET n = 0');
SELECT lock_of('UPDATE t SET n = n + 1, k = 2');
SELECT lock_of('UPDATE t SET n = t.n + 1 FROM t u WHERE u.k = t.n');
SELECT lock_of('UPDATE t SET n = n + 1 WHERE t IS NOT NULL');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT lock_of('UPDATE t SET n = n + 1');
ROLLBACK;
BEGIN;
CREATE VIEW small AS SELECT * FROM t WHERE k > 0 AND n < 5 WITH CHECK OPTION;
SELECT lock_of('INSERT INTO small AS t VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1');
CREATE UNIQUE INDEX by_note ON t (note);
SELECT lock_of(:'upsert' || 'SET n = t.n + 1');
SELECT lock_of('INSERT INTO t VALUES (1, 1) ON CONFLICT (note) DO UPDATE SET n = t.n + 1');
CREATE INDEX by_n ON t (n);
SELECT lock_of('UPDATE t SET n = n + 1');
ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0);
SELECT lock_of('UPDATE t SET n = n + 1');
CREATE TRIGGER quiet BEFORE UPDATE ON t FOR EACH ROW
	EXECUTE FUNCTION suppress_redundant_updates_trigger();
SELECT lock_of('UPDATE t SET n = n + 1');
ROLLBACK;

-- Lock groups, and what ties them together.
CREATE TABLE g (
	k int PRIMARY KEY,
	a int OPTIONS (lock 'left'),
	b int OPTIONS (lock 'right'),
	c int OPTIONS (lock 'third'),
	d int,
	twice int OPTIONS (lock 'third') GENERATED ALWAYS AS (2 * c) STORED,
	CONSTRAINT ordered CHECK (b <= d)
) USING dyntable;
SELECT lock_of('UPDATE g SET a = a + 1');
SELECT lock_of('UPDATE g SET a = c');
SELECT lock_of('UPDATE g SET b = 1');
SELECT lock_of('UPDATE g SET c = 1');
SELECT lock_of('UPDATE g SET a = 1, b = 1, c = 1, d = 1');
SELECT lock_of('INSERT INTO g VALUES (1) ON CONFLICT (k) DO UPDATE SET a = excluded.a');
CREATE INDEX spanning ON g (a, c);
SELECT lock_of('UPDATE g SET a = 1');

INSERT INTO g VALUES (1, 1, 1, 1, 5);
UPDATE g SET a = a + 1;
UPDATE g SET c = 7 RETURNING *;
UPDATE g SET b = 6;
INSERT INTO g VALUES (1, 0, 3) ON CONFLICT (k) DO UPDATE SET b = excluded.b, a = NULL;
SELECT * FROM g;
SELECT * FROM dyntable.verify('g');

-- Through a parent whose columns are in another order.
CREATE TABLE parent (m int, n int, k int) PARTITION BY LIST (k);
CREATE TABLE child (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum'), m int) USING dyntable;
ALTER TABLE parent ATTACH PARTITION child DEFAULT;
INSERT INTO child VALUES (1, 10, 0);
INSERT INTO parent AS p VALUES (5, 0, 1) ON CONFLICT (k) DO UPDATE SET n = p.n + excluded.m;
UPDATE parent SET n = n + 100;
SELECT * FROM child;
SELECT lock_of('UPDATE parent SET n = n + 1');

-- Bad options
ALTER TABLE t ALTER note OPTIONS (aggregate 'avg');
ALTER TABLE t ALTER note OPTIONS (aggregate 'sum');
ALTER TABLE t ALTER note OPTIONS (lock '');
ALTER TABLE t ALTER note OPTIONS (shared_write 'perhaps');
ALTER TABLE t ALTER note OPTIONS (locks 'a');
ALTER TABLE t ALTER k OPTIONS (lock 'a');
ALTER TABLE t ALTER n TYPE text;
ALTER TABLE t ADD p point OPTIONS (aggregate 'min');
ALTER TABLE g ALTER twice OPTIONS (ADD aggregate 'sum');
SELECT string_agg(format('c%s int OPTIONS (lock %1$L)', i), ', ') AS columns
FROM generate_series(1, 33) i \gset
CREATE TABLE many (k int PRIMARY KEY, :columns) USING dyntable;

DROP TABLE t, g, parent;
DROP FUNCTION lock_of;
