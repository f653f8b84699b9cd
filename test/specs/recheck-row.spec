# READ COMMITTED follows a row that changed while it waited, and tests it again.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
}
teardown { DROP TABLE t; }

session a
setup			{ BEGIN; }
step a_raise	{ UPDATE t SET v = v + 100 WHERE k = 1; }
step a_twice	{ UPDATE t SET v = v + 1 WHERE k = 1; UPDATE t SET v = v + 1 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_reinsert	{ INSERT INTO t VALUES (1, 11); }
step a_move		{ UPDATE t SET k = 7 WHERE k = 1; }
step a_move_on	{ UPDATE t SET k = 8, v = 12 WHERE k = 7; }
step a_move_back { UPDATE t SET k = 1, v = 13 WHERE k = 7; }
step a_take_key	{ UPDATE t SET k = 1 WHERE k = 3; }
step a_commit	{ COMMIT; }

session b
step b_by_key	{ UPDATE t SET v = v * 2 WHERE k = 1 RETURNING *; }
step b_by_range	{ UPDATE t SET v = v * 2 WHERE k < 3 AND v < 15 RETURNING *; }
step b_by_value	{ UPDATE t SET v = v * 2 WHERE v < 15 RETURNING *; }
step b_move		{ UPDATE t SET k = k + 50 WHERE v < 15 RETURNING *; }
step b_joined_twice { UPDATE t SET v = v * 2 FROM (VALUES (15), (15)) s (n) WHERE v < n RETURNING t.*; }
step b_delete	{ DELETE FROM t WHERE v < 15 RETURNING *; }
step b_lock		{ SELECT * FROM t WHERE v < 15 FOR UPDATE; }
step b_lock_key	{ SELECT * FROM t WHERE k = 1 FOR SHARE; }
step b_lock_first { SELECT * FROM t WHERE v < 50 ORDER BY v LIMIT 1 FOR UPDATE; }
step show		{ SELECT * FROM t ORDER BY k; }

permutation a_raise b_by_value a_commit show
permutation a_raise b_delete a_commit show
permutation a_raise b_lock a_commit
permutation a_raise b_lock_key a_commit
permutation a_raise b_lock_first a_commit
permutation a_twice b_by_value a_commit show
permutation a_twice b_delete a_commit show
permutation a_twice b_joined_twice a_commit show
permutation a_twice b_move a_commit show

permutation a_delete b_by_key a_commit show
permutation a_delete b_delete a_commit show
permutation a_delete b_lock a_commit

# A row inserted under the old key is another row.
permutation a_delete a_reinsert b_by_key a_commit show
permutation a_delete a_reinsert b_lock a_commit
permutation a_delete a_take_key b_by_key a_commit show

permutation a_move b_by_key a_commit show
permutation a_move b_by_range a_commit show
permutation a_move b_by_value a_commit show
permutation a_move b_move a_commit show
permutation a_move b_delete a_commit show
permutation a_move b_lock a_commit
permutation a_move b_lock_key a_commit
permutation a_move b_joined_twice a_commit show
permutation a_move a_move_on b_by_value a_commit show
permutation a_move a_move_back b_by_key a_commit show
permutation a_move a_reinsert b_by_value a_commit show
permutation a_twice a_move b_by_value a_commit show
