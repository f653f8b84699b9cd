# Races against a transaction whose writes have outgrown its buffer.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int, pad text DEFAULT repeat('x', 200));
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 3000) g;
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; SET LOCAL dyntable.write_buffer_size = '64kB'; }
step a_update	{ UPDATE t SET v = v + 1 WHERE k <> 1500; }
step a_delete	{ DELETE FROM t WHERE k <> 1500; }
step a_move		{ UPDATE t SET k = k + 10000 WHERE k <> 1500; }
step a_even		{ INSERT INTO t SELECT g, 1 FROM generate_series(4000, 9998, 2) g; }
step a_more_even { INSERT INTO t SELECT g, 1 FROM generate_series(10000, 15998, 2) g; }
step a_lock		{ SELECT count(*) FROM (SELECT FROM t WHERE k <> 1500 FOR UPDATE) s; }
step save		{ SAVEPOINT s; }
step undo		{ ROLLBACK TO s; }
step a_prepare	{ PREPARE TRANSACTION 'large'; }
step a_finish	{ COMMIT PREPARED 'large'; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
setup			{ SET dyntable.write_buffer_size = '64kB'; }
step b_begin	{ BEGIN; }
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_update	{ UPDATE t SET v = v + 10 WHERE k % 10000 = 7 RETURNING k, v; }
step b_update_all { UPDATE t SET v = v + 10; }
step b_untouched { UPDATE t SET v = v + 10 WHERE k = 1500 RETURNING k, v; }
step b_free		{ SELECT k FROM t FOR UPDATE SKIP LOCKED; }
step b_insert	{ INSERT INTO t VALUES (4002, 10); }
step b_upsert	{ INSERT INTO t VALUES (4002, 10) ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v RETURNING k, v; }
step b_odd		{ INSERT INTO t SELECT g, 10 FROM generate_series(4001, 15999, 2) g; }
step b_commit	{ COMMIT; }
step sum		{ SELECT count(*), sum(v) FROM t; }

permutation a_update sum b_untouched b_update a_commit sum
permutation a_update b_update a_abort sum
permutation a_update b_update_all a_commit sum
permutation a_update b_free a_commit
permutation a_lock b_free b_update a_commit
permutation a_delete b_update a_commit sum
permutation a_move b_update a_commit sum
permutation b_rr a_update b_update a_commit b_commit
permutation a_even b_insert a_commit sum
permutation a_even b_insert a_abort sum
permutation a_even b_upsert a_commit sum
permutation save a_update b_update undo a_commit sum
permutation a_update save a_update undo b_update a_commit sum
permutation a_update a_prepare sum b_free b_update(*) a_finish sum

# Loaders whose keys interleave, but differ, do not wait for each other.
permutation a_even b_begin b_odd a_more_even a_commit b_commit sum
