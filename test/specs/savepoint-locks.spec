# Rolling back to a savepoint frees the rows locked since, and no others.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 0);
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step save		{ SAVEPOINT s; }
step save_inner	{ SAVEPOINT inner_s; }
step release_inner { RELEASE inner_s; }
step undo		{ ROLLBACK TO s; }
step a_key_share { SELECT * FROM t FOR KEY SHARE; }
step a_lock		{ SELECT * FROM t FOR UPDATE; }
step a_update	{ UPDATE t SET v = v + 1; }
step a_delete	{ DELETE FROM t; }
step a_insert	{ INSERT INTO t VALUES (2, 1); }
step a_caught
{
	DO $$ BEGIN
		UPDATE t SET v = 5;
		INSERT INTO t VALUES (2, 1), (1, 1);
	EXCEPTION WHEN unique_violation THEN NULL;
	END $$;
}
step a_commit	{ COMMIT; }

session b
step b_update	{ UPDATE t SET v = v + 10 WHERE k = 1 RETURNING *; }
step b_delete	{ DELETE FROM t RETURNING *; }
step b_insert	{ INSERT INTO t VALUES (2, 10); }
step show		{ SELECT * FROM t ORDER BY k; }

permutation save a_update b_update undo a_commit show
permutation save a_lock b_update undo a_update a_commit show
permutation save a_delete b_update undo a_commit
permutation save a_insert b_insert undo a_commit show
permutation save save_inner a_update release_inner undo b_update a_commit
permutation save_inner a_update release_inner b_update a_commit
permutation a_update save a_update undo b_update a_commit
permutation a_update save a_delete b_update undo a_commit
permutation a_key_share save a_lock b_update undo b_delete a_commit
permutation a_caught b_update b_insert a_commit show
