# Updates of different lock groups do not wait, unless something ties the groups.

setup
{
	CREATE TABLE g (k int PRIMARY KEY, a int OPTIONS (lock 'a'), b int OPTIONS (lock 'b'),
		low int OPTIONS (lock 'low'), high int OPTIONS (lock 'high'), CHECK (low <= high));
	INSERT INTO g VALUES (1, 0, 0, 0, 10);
}
teardown { DROP TABLE g; }

session one
setup { BEGIN; }
step repeatable { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT k FROM g; }
step set_a { UPDATE g SET a = a + 1; }
step upsert_a { INSERT INTO g (k, a) VALUES (2, 5) ON CONFLICT (k) DO UPDATE SET a = excluded.a; }
step raise_low { UPDATE g SET low = 7; }
step new_a { INSERT INTO g VALUES (2, 5, 0, 0, 10) ON CONFLICT (k) DO UPDATE SET a = excluded.a; }
step raise_new { UPDATE g SET low = 7 WHERE k = 2; }
step upsert_low { INSERT INTO g (k, low) VALUES (2, 7) ON CONFLICT (k) DO UPDATE SET low = excluded.low; }
step prepare { PREPARE TRANSACTION 'one'; }
step finish { COMMIT PREPARED 'one'; }
step commit { COMMIT; }

session two
step set_b { UPDATE g SET b = b + 1; }
step upsert_b { INSERT INTO g (k, b) VALUES (2, 6) ON CONFLICT (k) DO UPDATE SET b = excluded.b; }
step new_b { INSERT INTO g VALUES (2, 0, 6, 0, 3) ON CONFLICT (k) DO UPDATE SET b = excluded.b; }
step also_a { UPDATE g SET a = a + 10; }
step try_a { SET LOCAL lock_timeout = 10; UPDATE g SET a = 0; }
step copy_a { UPDATE g SET b = a; }
step lower_high { UPDATE g SET high = 3; }
step move { UPDATE g SET k = 3; }
step index { CREATE INDEX ON g (a, b); }
step by_index { SELECT k FROM g WHERE a = 1 AND b = 1; SELECT * FROM dyntable.verify('g'); }
step read { SELECT * FROM g; }

permutation set_a set_b commit read
permutation upsert_a upsert_b commit read
permutation set_a also_a commit read
permutation set_a copy_a commit read
permutation set_a move commit read
permutation raise_low lower_high commit read
permutation index set_a set_b commit by_index
permutation repeatable set_b set_a commit read
permutation repeatable also_a set_a commit
permutation set_a prepare set_b try_a(*) read finish read

# Whoever commits a new key first supplies all of its columns.
permutation new_a raise_new new_b commit read
permutation new_a upsert_low new_b commit read
permutation repeatable new_a new_b raise_new commit read
permutation new_b new_a raise_new commit read
