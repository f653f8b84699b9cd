-- ON CONFLICT DO NOTHING and DO UPDATE.
\set QUIET off
CREATE TABLE ups (k int PRIMARY KEY, v int, note text) USING dyntable;
INSERT INTO ups VALUES (1, 1, 'first');
INSERT INTO ups VALUES (1, 9), (2, 2), (2, 9) ON CONFLICT DO NOTHING RETURNING *;
INSERT INTO ups AS u VALUES (1, 10), (3, 3), (2, 10), (4, 4)
	ON CONFLICT (k) DO UPDATE SET v = u.v + excluded.v RETURNING *, xmax = 0 AS inserted;
INSERT INTO ups VALUES (1, 5), (3, 5) ON CONFLICT (k) DO UPDATE SET v = excluded.v
	WHERE ups.v < excluded.v RETURNING *;
INSERT INTO ups VALUES (2, 0) ON CONFLICT (k) DO UPDATE
	SET (v, note) = (SELECT count(*), excluded::text FROM ups) RETURNING *;

-- The update may change the key.
INSERT INTO ups VALUES (4, 0) ON CONFLICT (k) DO UPDATE SET k = 40 RETURNING *;
INSERT INTO ups VALUES (40, 0) ON CONFLICT (k) DO UPDATE SET k = 1;
INSERT INTO ups VALUES (40, 0), (40, 1) ON CONFLICT (k) DO UPDATE SET k = 41 RETURNING *;

-- One command changes a row once.
\set VERBOSITY terse
INSERT INTO ups VALUES (1, 0), (1, 0) ON CONFLICT (k) DO UPDATE SET v = 0;
INSERT INTO ups VALUES (7, 0), (7, 0) ON CONFLICT (k) DO UPDATE SET v = 0;
INSERT INTO ups VALUES (7, 0), (7, 0) ON CONFLICT (k) DO UPDATE SET v = excluded.v, note = excluded.note;
INSERT INTO ups VALUES (1, 0), (1, 0) ON CONFLICT (k) DO UPDATE SET v = 0 WHERE false;

-- Own writes count as conflicts at every isolation level.
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO ups VALUES (8, 1), (8, 2) ON CONFLICT DO NOTHING;
INSERT INTO ups VALUES (8, 1) ON CONFLICT (k) DO UPDATE SET v = ups.v + 1;
DELETE FROM ups WHERE k = 3;
INSERT INTO ups VALUES (3, 33) ON CONFLICT (k) DO UPDATE SET v = -1;
COMMIT;

SET plan_cache_mode = force_generic_plan;
PREPARE bump (int) AS INSERT INTO ups VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET v = ups.v + 1;
EXECUTE bump(9);
EXECUTE bump(9);
SELECT * FROM ups ORDER BY k;
DROP TABLE ups;
