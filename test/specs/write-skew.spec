# SERIALIZABLE fails one of two transactions that each miss the other's write.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, on_call boolean);
	INSERT INTO t VALUES (1, true), (2, true);
}
teardown { DROP TABLE t; }

session a
step a_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_count	{ SELECT count(*) FROM t WHERE on_call; }
step a_read_2	{ SELECT * FROM t WHERE k = 2; }
step a_read_6	{ SELECT * FROM t WHERE k = 6; }
step a_leave	{ UPDATE t SET on_call = false WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_insert	{ INSERT INTO t VALUES (5, true); }
step a_upsert	{ INSERT INTO t VALUES (1, false) ON CONFLICT (k) DO UPDATE SET on_call = excluded.on_call; }
step a_load
{
	SET LOCAL dyntable.write_buffer_size = '64kB';
	INSERT INTO t SELECT g, g = 5 FROM generate_series(5, 5000) g WHERE g <> 6;
}
step a_prepare	{ PREPARE TRANSACTION 'skew'; }
step a_finish	{ COMMIT PREPARED 'skew'; }
step a_vacuum	{ VACUUM t; }
step a_commit	{ COMMIT; }

session b
step b_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_count	{ SELECT count(*) FROM t WHERE on_call; }
step b_read_1	{ SELECT * FROM t WHERE k = 1; }
step b_read_5	{ SELECT * FROM t WHERE k = 5; }
step b_leave	{ UPDATE t SET on_call = false WHERE k = 2; }
step b_insert	{ INSERT INTO t VALUES (6, true); }
step b_same_key	{ INSERT INTO t VALUES (5, false); }
step b_commit	{ COMMIT; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation a_rr b_rr a_count b_count a_leave b_leave a_commit b_commit show
permutation a_ser b_ser a_count b_count a_leave b_leave a_commit b_commit show
permutation a_ser b_ser a_count b_count a_leave a_commit b_leave b_commit show
permutation a_ser b_ser a_leave b_leave a_count b_count a_commit b_commit show
permutation a_ser b_ser a_read_2 b_read_1 a_delete b_leave a_commit b_commit show
permutation a_ser b_ser a_read_2 b_read_1 a_upsert b_leave a_commit b_commit show

# Rows that were absent when they were looked for count too.
permutation a_ser b_ser a_count b_count a_insert b_insert a_commit b_commit show
permutation a_ser b_ser a_read_6 b_read_5 a_insert b_insert a_commit b_commit show

# A key that was seen to be free gives 40001, which a client retries, and not 23505.
permutation a_ser b_ser a_count b_read_5 a_insert b_same_key a_commit b_commit show

# The write that b misses has left memory: flushed, spilled or prepared.
permutation a_ser b_ser a_count b_read_5 a_leave a_commit a_vacuum b_count b_leave b_commit show
permutation a_ser b_ser a_read_2 a_load b_read_5 b_leave a_commit b_commit
permutation a_ser b_ser a_read_2 b_read_5 a_load b_leave a_commit b_commit
permutation a_ser b_ser a_count a_leave a_prepare b_count b_leave a_finish b_commit show

# These have a serial order.
permutation a_ser a_count a_leave a_commit b_ser b_count b_leave b_commit show
permutation a_ser b_ser b_count a_leave a_commit b_count b_commit show
