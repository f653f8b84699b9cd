# Which row locks conflict with which, and which locks the writes take.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 0);

	CREATE FUNCTION can_lock(mode text) RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE 'SELECT FROM t WHERE k = 1 FOR ' || mode || ' NOWAIT';
		RETURN true;
	EXCEPTION WHEN lock_not_available THEN
		RETURN false;
	END $$;
}
teardown { DROP TABLE t; DROP FUNCTION can_lock; }

session a
setup			{ BEGIN; }
step a_key_share { SELECT * FROM t FOR KEY SHARE; }
step a_share	{ SELECT * FROM t FOR SHARE; }
step a_no_key	{ SELECT * FROM t FOR NO KEY UPDATE; }
step a_exclusive { SELECT * FROM t FOR UPDATE; }
step a_update	{ UPDATE t SET v = v + 1; }
step a_same_key	{ UPDATE t SET k = k; }
step a_new_key	{ UPDATE t SET k = 2; }
step a_delete	{ DELETE FROM t; }
step a_commit	{ COMMIT; }

session b
step probe
{
	SELECT can_lock('KEY SHARE') AS key_share, can_lock('SHARE') AS share,
		can_lock('NO KEY UPDATE') AS no_key_update, can_lock('UPDATE') AS update;
}
step b_begin	{ BEGIN; }
step b_share	{ SELECT * FROM t FOR SHARE; }
step b_key_share { SELECT * FROM t FOR KEY SHARE; }
step b_update	{ UPDATE t SET v = v + 10 RETURNING *; }
step b_new_key	{ UPDATE t SET k = 3 RETURNING *; }
step b_delete	{ DELETE FROM t RETURNING *; }
step b_commit	{ COMMIT; }

session c
step c_update	{ UPDATE t SET v = v + 100 RETURNING *; }
step c_delete	{ DELETE FROM t RETURNING *; }

permutation a_key_share probe a_commit probe
permutation a_share probe a_commit
permutation a_no_key probe a_commit
permutation a_exclusive probe a_commit
permutation a_update probe a_commit
permutation a_same_key probe a_commit
permutation a_new_key probe a_commit
permutation a_delete probe a_commit

# A lock is raised, and never lowered.
permutation a_key_share a_no_key probe a_commit
permutation a_exclusive a_key_share a_update probe a_commit

permutation a_key_share b_update a_commit
permutation a_key_share b_new_key a_commit
permutation a_key_share b_delete a_commit
permutation a_update b_key_share a_commit
permutation a_new_key b_key_share a_commit

# A writer waits for every sharer.
permutation a_share b_begin b_share c_update a_commit b_commit

# FOR KEY SHARE stays with the row through an update.
permutation a_key_share b_update c_delete a_commit

# The holder of a lock raises it ahead of those who wait for it.
permutation a_share b_update a_update a_commit
permutation a_key_share b_new_key a_update a_commit
