-- The parts of a WITH that writes share one snapshot and one command.
CREATE TABLE cte (k int PRIMARY KEY, v int) USING dyntable;
INSERT INTO cte VALUES (1, 1), (2, 2), (3, 3);

WITH changed AS (UPDATE cte SET v = v * 10 RETURNING *)
SELECT k, cte.v AS before, changed.v AS after FROM cte JOIN changed USING (k) ORDER BY k;

-- A part that nothing reads still runs.
WITH unread AS (DELETE FROM cte WHERE k = 3) SELECT count(*) FROM cte;

-- The first part to reach a row changes it.
WITH late AS (DELETE FROM cte WHERE k = 1) UPDATE cte SET v = v + 1 WHERE k = 1 RETURNING *;

-- A key that one part frees is free for the next.
WITH gone AS (DELETE FROM cte WHERE k = 2 RETURNING *)
INSERT INTO cte SELECT k, v + 1 FROM gone RETURNING *;
WITH gone AS (DELETE FROM cte WHERE k = 2 RETURNING *)
INSERT INTO cte SELECT k, v + 1 FROM gone ON CONFLICT (k) DO UPDATE SET v = excluded.v;

WITH added AS (
	INSERT INTO cte VALUES (1, 5), (4, 5) ON CONFLICT (k) DO UPDATE SET v = cte.v + excluded.v
	RETURNING *)
SELECT * FROM added;
WITH changed AS (UPDATE cte SET v = 0 WHERE k = 1 RETURNING *)
INSERT INTO cte SELECT * FROM changed ON CONFLICT (k) DO UPDATE SET v = excluded.v;
SELECT * FROM cte ORDER BY k;
DROP TABLE cte;
