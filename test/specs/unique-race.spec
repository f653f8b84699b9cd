# A writer of a key waits for whoever is deciding whether that key exists.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v text);
	INSERT INTO t VALUES (1, 'old'), (2, 'old');
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_insert	{ INSERT INTO t VALUES (8, 'a'); }
step a_undo		{ DELETE FROM t WHERE k = 8; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_update	{ UPDATE t SET v = 'a' WHERE k = 1; }
step a_move		{ UPDATE t SET k = 8 WHERE k = 1; }
step a_lock		{ SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_insert_8	{ INSERT INTO t VALUES (8, 'b'); }
step b_insert_1	{ INSERT INTO t VALUES (1, 'b'); }
step b_move		{ UPDATE t SET k = 8 WHERE k = 2; }
step b_update_8	{ UPDATE t SET v = 'b' WHERE k = 8 RETURNING *; }
step b_commit	{ COMMIT; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation a_insert b_insert_8 a_commit show
permutation a_insert b_insert_8 a_abort show
permutation a_insert b_insert_8 a_undo a_commit show
permutation a_insert b_move a_commit show
permutation a_insert b_move a_abort show
permutation a_insert b_update_8 a_commit show
permutation a_delete b_insert_1 a_commit show
permutation a_delete b_insert_1 a_abort show
permutation a_update b_insert_1 a_commit
permutation a_move b_insert_8 a_commit
permutation a_move b_insert_1 a_commit show
permutation a_lock b_insert_1 a_commit
permutation b_rr a_insert a_commit b_insert_8 b_commit
permutation b_rr a_delete a_commit b_insert_1 b_commit show
