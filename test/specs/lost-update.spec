# Two writers of one row: READ COMMITTED waits and starts from the new value, and
# the higher levels fail if the first writer commits.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 0), (2, 0);
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_add		{ UPDATE t SET v = v + 1 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_lock		{ SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_rc		{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_ser		{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t; }
step b_add		{ UPDATE t SET v = v + 10 WHERE k = 1 RETURNING *; }
step b_quiet	{ UPDATE t SET v = v + 10 WHERE k = 1; }
step b_other	{ UPDATE t SET v = v + 10 WHERE k = 2 RETURNING *; }
step b_delete	{ DELETE FROM t WHERE k = 1 RETURNING *; }
step b_lock		{ SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step b_commit	{ COMMIT; }

session c
step c_add		{ UPDATE t SET v = v + 100 WHERE k = 1; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation b_rc a_add b_add a_commit b_commit show
permutation b_rc a_add b_add a_abort b_commit show
permutation b_rc a_add b_other a_commit b_commit show
permutation a_add b_quiet c_add(b_quiet) a_commit show
permutation b_rr a_add b_add a_commit b_commit show
permutation b_rr a_add b_add a_abort b_commit show
permutation b_rr a_add a_commit b_add b_commit
permutation b_rr a_add b_delete a_commit b_commit
permutation b_rr a_add b_lock a_commit b_commit
permutation b_rr a_delete b_add a_commit b_commit
permutation b_rr a_delete b_delete a_commit b_commit
permutation b_rr a_delete b_lock a_commit b_commit
permutation b_rr a_lock b_add a_commit b_commit show
permutation b_ser a_add b_add a_commit b_commit show
