-- What a dynamic table cannot do fails, and says what to use instead.
CREATE TABLE ref (k int PRIMARY KEY, v int) USING dyntable;
INSERT INTO ref VALUES (1, 1);
MERGE INTO ref USING (VALUES (1)) s (k) ON ref.k = s.k WHEN MATCHED THEN DELETE;
INSERT INTO ref VALUES (2, 2) RETURNING ctid;
UPDATE ref SET v = 2 RETURNING xmin;

CREATE TABLE ref_parent (k int NOT NULL, v int) PARTITION BY LIST (k);
ALTER TABLE ref_parent ATTACH PARTITION ref DEFAULT;
MERGE INTO ref_parent p USING (VALUES (1)) s (k) ON p.k = s.k WHEN MATCHED THEN DELETE;
CREATE TABLE ref_100 PARTITION OF ref_parent FOR VALUES IN (100) USING heap;
MERGE INTO ref_parent p USING (VALUES (2)) s (k) ON p.k = 100 WHEN NOT MATCHED THEN INSERT VALUES (s.k);

BEGIN;
DECLARE c CURSOR FOR SELECT * FROM ref_parent FOR UPDATE;
FETCH c;
SAVEPOINT s;
UPDATE ref SET v = 2 WHERE CURRENT OF c;
ROLLBACK TO s;
DELETE FROM ref_parent WHERE CURRENT OF c;
ROLLBACK;

-- It can be the source of a MERGE.
CREATE TABLE ref_heap (k int, v int) USING heap;
MERGE INTO ref_heap h USING ref ON h.k = ref.k WHEN NOT MATCHED THEN INSERT VALUES (k, v);
SELECT * FROM ref_heap;

-- The past is read-only.
SELECT set_config('dyntable.read_timestamp', dyntable.generate_timestamp()::text, false) \gset
\set VERBOSITY sqlstate
INSERT INTO ref VALUES (2, 2);
INSERT INTO ref_parent VALUES (2, 2);
UPDATE ref SET v = 2 WHERE k = 99;
DELETE FROM ref;
SELECT * FROM ref FOR UPDATE;
RESET dyntable.read_timestamp;
SELECT * FROM ref;
DROP TABLE ref_parent, ref_heap;
