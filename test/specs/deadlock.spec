# Waits for rows take part in deadlock detection, also beside waits for heap rows.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	CREATE TABLE h (k int PRIMARY KEY, v int) USING heap;
	INSERT INTO t VALUES (1, 0), (2, 0);
	INSERT INTO h VALUES (1, 0);
}
teardown { DROP TABLE t, h; }

session a
setup			{ BEGIN; SET LOCAL deadlock_timeout = '100s'; }
step a_one		{ UPDATE t SET v = v + 1 WHERE k = 1; }
step a_two		{ UPDATE t SET v = v + 1 WHERE k = 2; }
step a_heap		{ UPDATE h SET v = v + 1; }
step a_share	{ SELECT * FROM t WHERE k = 1 FOR SHARE; }
step a_new_5	{ INSERT INTO t VALUES (5, 1); }
step a_new_6	{ INSERT INTO t VALUES (6, 1); }
step a_commit	{ COMMIT; }
step show		{ SELECT * FROM t ORDER BY k; }

# With the shorter timeout, this session is the one that finds the deadlock.
session b
setup			{ BEGIN; SET LOCAL deadlock_timeout = '10ms'; }
step b_one		{ UPDATE t SET v = v + 10 WHERE k = 1; }
step b_two		{ UPDATE t SET v = v + 10 WHERE k = 2; }
step b_heap		{ UPDATE h SET v = v + 10; }
step b_share	{ SELECT * FROM t WHERE k = 1 FOR SHARE; }
step b_new_5	{ INSERT INTO t VALUES (5, 10); }
step b_new_6	{ INSERT INTO t VALUES (6, 10); }
step b_end		{ ROLLBACK; }

permutation a_one b_two a_two(b_one) b_one(*) b_end a_commit show
permutation a_one b_heap a_heap(b_one) b_one(*) b_end a_commit show
permutation a_share b_share a_one(b_one) b_one(*) b_end a_commit show
permutation a_new_5 b_new_6 a_new_6(b_new_5) b_new_5(*) b_end a_commit show
