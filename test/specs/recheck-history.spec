# A statement that was held up meets rows that several transactions have changed.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10);
}
teardown { DROP TABLE t; }

session a
step hold		{ SELECT pg_advisory_lock(1); }
step add		{ UPDATE t SET v = v + 1; }
step move		{ UPDATE t SET k = k + 1; }
step delete		{ DELETE FROM t; }
step insert		{ INSERT INTO t VALUES (1, 50); }
step upsert		{ INSERT INTO t VALUES (1, 60) ON CONFLICT (k) DO UPDATE SET v = excluded.v; }
step release	{ SELECT pg_advisory_unlock(1); }

session b
step double
{
	UPDATE t SET v = v * 2 WHERE (SELECT pg_advisory_xact_lock(1)::text) IS NOT NULL
	RETURNING *;
}
step show		{ SELECT * FROM t ORDER BY k; }

permutation hold double add add release show
permutation hold double add move add move release show
permutation hold double add delete release show
permutation hold double delete insert add release show
permutation hold double move insert release show
permutation hold double upsert release show
permutation hold double delete upsert release show
