# Shared writers wait only for exclusive writers and for row locks.

setup
{
	CREATE TABLE c (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum'),
		last text OPTIONS (shared_write 'on'));
	INSERT INTO c VALUES (1, 0);
}
teardown { DROP TABLE c; }

session a
setup { BEGIN; }
step a_repeatable { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT n FROM c; }
step a_add { INSERT INTO c VALUES (1, 1, 'a') ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n, last = excluded.last; }
step a_new { INSERT INTO c VALUES (2, 1) ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n; }
step a_update { UPDATE c SET n = n + 1 WHERE k = 1; }
step a_double { UPDATE c SET n = n * 2 WHERE k = 1 RETURNING n; }
step a_read { SELECT * FROM c; }
step a_prepare { PREPARE TRANSACTION 'a'; }
step a_finish { COMMIT PREPARED 'a'; }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
setup { BEGIN; }
step b_add { INSERT INTO c VALUES (1, 10, 'b') ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n, last = excluded.last; }
step b_new { INSERT INTO c VALUES (2, 10) ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n; }
step b_update { UPDATE c SET n = n + 10 WHERE k = 1; }
step b_commit { COMMIT; }

session x
step x_double { UPDATE c SET n = n * 2 WHERE k = 1 RETURNING n; }
step x_try { SET LOCAL lock_timeout = 10; UPDATE c SET n = 0; }
step x_delete { DELETE FROM c RETURNING n; }
step x_insert { INSERT INTO c VALUES (2, 100); }
step x_skip { INSERT INTO c VALUES (1, 100) ON CONFLICT DO NOTHING; }
step x_begin { BEGIN; }
step x_share { SELECT n FROM c FOR SHARE; }
step x_key_share { SELECT n FROM c FOR KEY SHARE; }
step x_commit { COMMIT; }
step x_read { SELECT * FROM c; }

# Each sees its own deltas and the committed ones. The last commit wins a plain column.
permutation a_add b_add a_update b_update a_read b_commit a_read a_commit x_read
permutation a_add b_add a_abort b_commit x_read

# Nor do they deadlock, or wait for a new row.
permutation a_new b_add a_add b_new a_commit b_commit x_read
permutation a_new b_new a_abort b_commit x_read

# REPEATABLE READ fails only if one side is exclusive.
permutation a_repeatable b_add b_new b_commit a_add a_update a_new a_read a_commit x_read
permutation a_repeatable a_add b_add b_commit a_double a_commit
permutation a_repeatable x_double a_add a_commit b_commit
permutation a_repeatable x_double a_update a_commit b_commit

# An exclusive writer waits for all of them, and later ones wait behind it.
permutation a_add b_add x_double a_commit b_commit
permutation a_add x_double b_add a_commit b_commit x_read
permutation a_add b_add a_double b_commit a_commit x_read
permutation a_add x_delete a_commit b_commit
permutation x_begin x_delete a_add b_update x_commit a_commit b_commit x_read
permutation a_new x_insert a_commit b_commit
permutation a_add x_skip a_commit b_commit

# Row locks
permutation a_add x_key_share x_share a_commit b_commit
permutation x_begin x_share a_add x_commit a_commit b_commit

# The same for a lock in a chunk.
permutation a_add a_prepare b_add b_commit x_try(*) x_read a_finish x_read
