# A writer of a unique value waits for whoever is deciding whether a row has it.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, u int UNIQUE, v text);
	INSERT INTO t VALUES (1, 10, 'old'), (2, 20, 'old');
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_insert	{ INSERT INTO t VALUES (8, 80, 'a'); }
step a_undo		{ DELETE FROM t WHERE k = 8; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_update	{ UPDATE t SET v = 'a' WHERE k = 1; }
step a_change	{ UPDATE t SET u = 80 WHERE k = 1; }
step a_move		{ UPDATE t SET k = 8 WHERE k = 1; }
step a_lock		{ SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_take_80	{ INSERT INTO t VALUES (9, 80, 'b'); }
step b_take_10	{ INSERT INTO t VALUES (9, 10, 'b'); }
step b_change	{ UPDATE t SET u = 80 WHERE k = 2; }
step b_skip_80	{ INSERT INTO t VALUES (9, 80, 'b') ON CONFLICT DO NOTHING; }
step b_skip_10	{ INSERT INTO t VALUES (9, 10, 'b') ON CONFLICT (u) DO NOTHING; }
step b_merge_80	{ INSERT INTO t VALUES (9, 80, 'b') ON CONFLICT (u) DO UPDATE SET v = t.v || 'b'; }
step b_merge_10	{ INSERT INTO t VALUES (9, 10, 'b') ON CONFLICT (u) DO UPDATE SET v = t.v || 'b'; }
step b_find_10	{ SELECT * FROM t WHERE u = 10 ORDER BY k; }
step b_commit	{ COMMIT; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation a_insert b_take_80 a_commit
permutation a_insert b_take_80 a_abort show
permutation a_insert b_take_80 a_undo a_commit show
permutation a_insert b_change a_commit
permutation a_delete b_take_10 a_commit show
permutation a_delete b_take_10 a_abort
permutation a_change b_take_10 a_commit show
permutation a_update b_take_10 a_delete a_commit show
permutation a_move b_take_10 a_commit
permutation a_lock b_take_10 a_commit

permutation a_insert b_skip_80 a_commit show
permutation a_insert b_skip_80 a_abort show
permutation a_update b_skip_10 a_change a_commit show
permutation a_insert b_merge_80 a_commit show
permutation a_update b_merge_10 a_commit show
permutation a_move b_merge_10 a_commit show
permutation a_lock b_merge_10 a_change a_commit show
permutation a_lock b_merge_10 a_delete a_commit show

permutation b_rr a_insert a_commit b_take_80 b_commit
permutation b_rr a_insert a_commit b_skip_80 b_commit
permutation b_rr a_update a_commit b_skip_10 b_commit
permutation b_rr a_update a_commit b_merge_10 b_commit
permutation b_rr a_delete a_commit b_take_10 b_find_10 b_commit b_find_10
