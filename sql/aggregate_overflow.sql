-- A blind delta cannot know that it overflows. Whoever reads the total is told.
CREATE TABLE c (
	k int PRIMARY KEY,
	n smallint OPTIONS (aggregate 'sum') NOT NULL,
	d numeric(3, 1) OPTIONS (aggregate 'sum'),
	f float8 OPTIONS (aggregate 'sum'),
	j jsonb OPTIONS (aggregate 'dict_sum')
) USING dyntable WITH (min_data_ttl = '0 s');
PREPARE add(int, int, numeric, float8, jsonb) AS
INSERT INTO c VALUES ($1, $2, $3, $4, $5) ON CONFLICT (k) DO UPDATE
SET n = c.n + excluded.n, d = c.d + excluded.d, f = c.f + excluded.f,
	j = dyntable.dict_sum(c.j, excluded.j);

EXECUTE add(1, 30000, 0, 0, NULL);
EXECUTE add(1, 30000, 0, 0, NULL);
SELECT n FROM c;
SELECT k FROM c;
UPDATE c SET n = n + 1;
UPDATE c SET n = coalesce(n, 0) + 1, d = 0;

-- Flush and compaction go on, and keep the exact total.
SELECT dyntable.compact('c');
SELECT * FROM dyntable.verify('c');
EXECUTE add(1, 5, 1, 0, NULL);
SELECT * FROM c;
UPDATE c SET d = d + 1;
EXECUTE add(1, -30000, 0, 0, NULL);
SELECT * FROM c;

-- An overwrite mends it, in each of its forms.
EXECUTE add(1, 30000, 0, 0, NULL);
UPDATE c SET d = 0;
UPDATE c SET n = 1;
SELECT * FROM c;
EXECUTE add(1, 32767, 0, 0, NULL);
INSERT INTO c VALUES (1, 2) ON CONFLICT (k) DO UPDATE SET n = excluded.n;
SELECT * FROM c;
EXECUTE add(1, 32767, 0, 0, NULL);
DELETE FROM c RETURNING n;
DELETE FROM c RETURNING k;

EXECUTE add(2, 0, 60, 0, NULL);
EXECUTE add(2, 0, 60, 0, NULL);
EXECUTE add(3, 0, 0, 1e308, NULL);
EXECUTE add(3, 0, 0, 1e308, NULL);
EXECUTE add(4, 0, 0, 0, '{"a": 1}');
EXECUTE add(4, 0, 0, 0, '{"a": {"b": 1}}');
SELECT dyntable.compact('c');
SELECT * FROM c WHERE k = 2;
SELECT * FROM c WHERE k = 3;
SELECT * FROM c WHERE k = 4;

-- The key and the total are for those who may read the table.
CREATE ROLE regress_viewer;
CREATE VIEW v AS SELECT d FROM c;
GRANT SELECT ON v TO regress_viewer;
SET ROLE regress_viewer;
SELECT * FROM v;
RESET ROLE;
UPDATE c SET d = 0, f = 0, j = NULL;
SELECT * FROM c;

-- Where the outcome is known at once, so is the error.
BEGIN;
INSERT INTO c VALUES (5, 32767);
EXECUTE add(5, 1, 0, 0, NULL);
ROLLBACK;
UPDATE c SET n = n + 40000 WHERE k = 2;
UPDATE c SET n = n + NULL WHERE k = 2;
INSERT INTO c VALUES (2, 1) ON CONFLICT (k) DO UPDATE SET n = c.n + nullif(excluded.n, 1);
INSERT INTO c VALUES (2, 1), (2, 1) ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n;

DROP VIEW v;
DROP TABLE c;
DROP ROLE regress_viewer;
