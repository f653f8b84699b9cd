# A recheck runs the whole plan again: joins, subqueries, CTEs, views, partitions.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, r int, v int);
	CREATE TABLE rates (r int PRIMARY KEY, rate int);
	CREATE VIEW small AS SELECT * FROM t WHERE v < 50;
	CREATE TABLE p (k int NOT NULL, v int) PARTITION BY RANGE (k);
	CREATE TABLE p1 (k int PRIMARY KEY, v int);
	CREATE TABLE p2 (v int, k int PRIMARY KEY);
	CREATE TABLE p3 (k int PRIMARY KEY, v int) USING heap;
	ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (10);
	ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (20);
	ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (20) TO (30);
	INSERT INTO t VALUES (1, 1, 10), (2, 2, 20);
	INSERT INTO rates VALUES (1, 2), (2, 3);
	INSERT INTO p VALUES (1, 1), (11, 11), (12, 12), (21, 21);
}
teardown { DROP VIEW small; DROP TABLE t, rates, p; }

session a
setup			{ BEGIN; }
step a_add		{ UPDATE t SET v = v + 1 WHERE k = 1; }
step a_raise	{ UPDATE t SET v = 100 WHERE k = 1; }
step a_relink	{ UPDATE t SET r = 2 WHERE k = 1; }
step a_rate		{ UPDATE rates SET rate = 5 WHERE r = 1; }
step a_parts	{ UPDATE p SET v = v + 100 WHERE k <> 12; }
step a_part		{ UPDATE p SET v = v + 100 WHERE k = 11; }
step a_commit	{ COMMIT; }

session b
step b_join
{
	WITH u AS (UPDATE t SET v = v * rate FROM rates WHERE t.r = rates.r RETURNING k, v, rate)
	SELECT * FROM u ORDER BY k;
}
step b_subquery	{ UPDATE t SET v = v * (SELECT rate FROM rates WHERE r = t.r) WHERE k = 1 RETURNING *; }
step b_self		{ UPDATE t SET v = t.v + o.v FROM t o WHERE o.k = t.k AND t.k = 1 RETURNING t.*; }
step b_using	{ DELETE FROM t USING rates WHERE t.r = rates.r AND rate = 2 RETURNING t.*, rate; }
step b_view		{ UPDATE small SET v = -v WHERE k = 1 RETURNING *; }
step b_unread_cte { WITH u AS (UPDATE t SET v = v * 2) SELECT 1 AS one; }
step b_chained
{
	WITH d AS (DELETE FROM rates WHERE r = 1 RETURNING *)
	UPDATE t SET v = v * rate FROM d WHERE t.r = d.r RETURNING t.*;
}
step b_claim
{
	UPDATE t SET v = -v WHERE k = 1 AND r = (SELECT r FROM rates WHERE r = t.r FOR SHARE)
	RETURNING *;
}
step b_lock_both { SELECT * FROM t JOIN rates USING (r) ORDER BY k FOR UPDATE; }
step b_lock_one	{ SELECT * FROM t JOIN rates USING (r) ORDER BY k FOR UPDATE OF t; }
step b_parts	{ WITH u AS (UPDATE p SET v = v * 2 RETURNING tableoid::regclass, *) SELECT * FROM u ORDER BY k; }
step b_parts_delete { WITH d AS (DELETE FROM p WHERE v < 50 RETURNING *) SELECT * FROM d ORDER BY k; }
step b_parts_lock { SELECT tableoid::regclass, * FROM p ORDER BY k FOR UPDATE; }
step b_parts_joined { UPDATE t SET v = t.v + p.v FROM p WHERE p.k = t.k + 10 AND t.k = 1 RETURNING t.*; }
step show		{ SELECT * FROM t ORDER BY k; }
step show_parts	{ SELECT * FROM p ORDER BY k; }

permutation a_add b_join a_commit show
permutation a_relink b_join a_commit show
permutation a_add a_rate b_join a_commit
permutation a_relink b_subquery a_commit
permutation a_add b_self a_commit
permutation a_add b_using a_commit
permutation a_relink b_using a_commit
permutation a_add b_view a_commit
permutation a_raise b_view a_commit
permutation a_add b_unread_cte a_commit show
permutation a_add a_rate b_chained a_commit
permutation a_relink b_claim a_commit
permutation a_add b_lock_both a_commit
permutation a_rate b_lock_both a_commit
permutation a_relink b_lock_both a_commit
permutation a_add a_rate b_lock_one a_commit
permutation a_parts b_parts a_commit show_parts
permutation a_part b_parts a_commit
permutation a_part b_parts_delete a_commit show_parts
permutation a_parts b_parts_lock a_commit
permutation a_add a_part b_parts_joined a_commit
