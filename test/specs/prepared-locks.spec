# A prepared transaction keeps its rows locked, and its writes unseen.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 0), (2, 0);
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_update	{ UPDATE t SET v = v + 1 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_move		{ UPDATE t SET k = 7 WHERE k = 1; }
step a_insert	{ INSERT INTO t VALUES (3, 1); }
step a_share	{ SELECT * FROM t WHERE k = 1 FOR SHARE; }
step a_in_savepoint { SAVEPOINT s; UPDATE t SET v = 5 WHERE k = 1; RELEASE s; }
step a_undone	{ SAVEPOINT s; UPDATE t SET v = 5 WHERE k = 2; ROLLBACK TO s; }
step prepare	{ PREPARE TRANSACTION 'locks'; }

session b
step impatient	{ SET lock_timeout = '10ms'; }
step patient	{ RESET lock_timeout; }
step b_update	{ UPDATE t SET v = v + 10 WHERE k <> 2 RETURNING *; }
step b_insert	{ INSERT INTO t VALUES (3, 10); }
step b_free		{ SELECT * FROM t ORDER BY k FOR UPDATE SKIP LOCKED; }
step b_shareable { SELECT * FROM t ORDER BY k FOR SHARE SKIP LOCKED; }
step show		{ SELECT * FROM t ORDER BY k; }

session c
step commit		{ COMMIT PREPARED 'locks'; }
step rollback	{ ROLLBACK PREPARED 'locks'; }

# The tester cannot see a wait for a prepared transaction. A timeout proves the lock,
# and (*) lets it go on while a step waits.
permutation a_update prepare show impatient b_update patient b_update(*) commit show
permutation a_update prepare b_update(*) rollback show
permutation a_delete prepare b_free b_update(*) commit show
permutation a_move prepare b_free b_update(*) commit show
permutation a_insert prepare impatient b_insert patient b_insert(*) commit show
permutation a_insert prepare b_insert(*) rollback show
permutation a_share prepare b_free b_shareable commit b_free
permutation a_in_savepoint a_undone prepare b_free commit show
