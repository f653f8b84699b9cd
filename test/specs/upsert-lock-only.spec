# An upsert whose WHERE is false only locks the row, so inserters do not wait for it.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10);
}
teardown { DROP TABLE t; }

session a
setup { BEGIN; }
step a_lock { INSERT INTO t VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET v = 0 WHERE t.v < 0; }
step a_change { INSERT INTO t VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET v = t.v + 1; }
step a_commit { COMMIT; }

session b
step b_skip { INSERT INTO t VALUES (1, 20) ON CONFLICT DO NOTHING; }
step b_update { UPDATE t SET v = 30; }

permutation a_lock b_skip b_update a_commit
permutation a_lock a_change b_skip a_commit
