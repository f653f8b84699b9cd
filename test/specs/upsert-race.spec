# ON CONFLICT against a concurrent insert, update, delete or lock of its key.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 1);
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_insert	{ INSERT INTO t VALUES (2, 2); }
step a_update	{ UPDATE t SET v = v + 1 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_move		{ UPDATE t SET k = 3 WHERE k = 1; }
step a_overwrite { INSERT INTO t VALUES (1, 5), (2, 5) ON CONFLICT (k) DO UPDATE SET v = excluded.v; }
step a_decline	{ INSERT INTO t VALUES (1, 5) ON CONFLICT (k) DO UPDATE SET v = 0 WHERE false; }
step a_skip		{ INSERT INTO t VALUES (1, 5) ON CONFLICT DO NOTHING; }
step a_share	{ SELECT * FROM t FOR SHARE; }
step a_key_share { SELECT * FROM t FOR KEY SHARE; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_skip		{ INSERT INTO t VALUES (1, 10), (2, 10) ON CONFLICT DO NOTHING RETURNING *; }
step b_add
{
	INSERT INTO t VALUES (1, 10), (2, 10) ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v
	RETURNING *, xmax = 0 AS inserted;
}
step b_if_one	{ INSERT INTO t VALUES (1, 10) ON CONFLICT (k) DO UPDATE SET v = 10 WHERE t.v = 1 RETURNING *; }
step b_overwrite { INSERT INTO t VALUES (1, 10), (2, 10) ON CONFLICT (k) DO UPDATE SET v = excluded.v; }
step b_rekey	{ INSERT INTO t VALUES (1, 10) ON CONFLICT (k) DO UPDATE SET k = 9 RETURNING *; }
step b_update	{ UPDATE t SET v = v * 100 RETURNING *; }
step b_commit	{ COMMIT; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation a_insert b_skip a_commit show
permutation a_insert b_skip a_abort show
permutation a_delete b_skip a_commit show
permutation a_update b_skip a_commit show
permutation a_share b_skip a_commit

permutation a_insert b_add a_commit
permutation a_insert b_add a_abort
permutation a_update b_add a_commit
permutation a_delete b_add a_commit
permutation a_move b_add a_commit show
permutation a_overwrite b_add a_commit
permutation a_update b_if_one a_commit show
permutation a_share b_add a_commit
permutation a_key_share b_add a_commit
permutation a_key_share b_rekey a_commit

permutation a_insert b_overwrite a_commit show
permutation a_delete b_overwrite a_commit show
permutation a_overwrite b_overwrite a_commit show
permutation a_share b_overwrite a_commit show
permutation a_key_share b_overwrite a_commit show
permutation a_overwrite b_update a_commit show

# A false WHERE still locks the row; DO NOTHING does not.
permutation a_decline b_update a_commit
permutation a_skip b_update a_commit

permutation b_rr a_insert b_skip a_commit b_commit
permutation b_rr a_insert b_skip a_abort b_commit
permutation b_rr a_update a_commit b_skip b_commit
permutation b_rr a_insert b_add a_commit b_commit
permutation b_rr a_update b_overwrite a_commit b_commit
permutation b_rr a_delete b_add a_commit b_commit show
permutation b_rr a_share b_add a_commit b_commit
