# Rechecks, old snapshots and SERIALIZABLE, for rows that are found through an index.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int, u int, note text);
	INSERT INTO t SELECT g, g * 10, g * 100, '' FROM generate_series(1, 3) g;
	CREATE INDEX t_v ON t (v);
	CREATE UNIQUE INDEX t_u ON t (u);
}
teardown { DROP TABLE t; }

session a
setup			{ SET enable_seqscan = off; SET dyntable.force_index = t_v; }
step a_begin	{ BEGIN; }
step a_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_move		{ UPDATE t SET v = 11, note = 'a' WHERE v = 10; }
step a_touch	{ UPDATE t SET note = 'a' WHERE v = 20; }
step a_delete	{ DELETE FROM t WHERE v = 10; }
step a_count	{ SELECT count(*) FROM t WHERE v BETWEEN 40 AND 50; }
step a_insert	{ INSERT INTO t VALUES (4, 40, 400); }
step a_by_u		{ SET LOCAL dyntable.force_index = t_u; SELECT count(*) FROM t WHERE u = 500; }
step a_commit	{ COMMIT; }

session b
setup			{ SET client_min_messages = error; SET enable_seqscan = off; SET dyntable.force_index = t_v; }
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step b_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_update	{ UPDATE t SET note = note || 'b' WHERE v IN (10, 20) RETURNING *; }
step b_delete	{ DELETE FROM t WHERE v IN (10, 20) RETURNING *; }
step b_lock		{ SELECT k, v FROM t WHERE v IN (10, 20) ORDER BY v FOR UPDATE; }
step b_read		{ SELECT k, v FROM t WHERE v <= 20 ORDER BY v DESC; }
step b_count	{ SELECT count(*) FROM t WHERE v BETWEEN 40 AND 50; }
step b_insert	{ INSERT INTO t VALUES (5, 50, 500); }
step b_by_u		{ SET LOCAL dyntable.force_index = t_u; SELECT count(*) FROM t WHERE u = 400; }
step b_reuse	{ INSERT INTO t VALUES (6, 60, 100); }
step b_holders	{ SET LOCAL dyntable.force_index = t_u; SELECT k FROM t WHERE u = 100 ORDER BY k; }
step b_commit	{ COMMIT; }

# The newest version is tested against the index's condition.
permutation a_begin a_move a_touch b_update a_commit
permutation a_begin a_move a_touch b_delete a_commit
permutation a_begin a_move a_touch b_lock a_commit

permutation b_rr a_move b_read b_commit b_read
permutation b_rr a_delete b_read b_reuse b_holders b_commit

permutation a_ser b_ser a_count b_count a_insert b_insert a_commit b_commit
permutation a_ser b_ser a_insert b_insert a_count b_count a_commit b_commit
permutation a_ser b_ser a_by_u b_by_u a_insert b_insert a_commit b_commit
