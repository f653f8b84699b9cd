# Flush and compaction keep what a waiting statement needs to follow its row.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int) WITH (min_data_ttl = '0 s');
	INSERT INTO t VALUES (1, 10);
}
teardown { DROP TABLE t; }

session a
step hold		{ SELECT pg_advisory_lock(1); }
step add		{ UPDATE t SET v = v + 1; }
step move		{ UPDATE t SET k = k + 1; }
step move_back	{ UPDATE t SET k = 1; }
step replace	{ DELETE FROM t; INSERT INTO t VALUES (1, 50); }
step flush		{ SELECT FROM dyntable.flush('t'); }
step compact	{ SELECT FROM dyntable.compact('t'); }
step release	{ SELECT pg_advisory_unlock(1); }

session b
step repeatable	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM t; }
step double
{
	UPDATE t SET v = v * 2 WHERE (SELECT pg_advisory_xact_lock(1)::text) IS NOT NULL
	RETURNING *;
}
step end		{ ROLLBACK; }

permutation hold double add flush add compact release
permutation hold double move flush add move compact release
permutation hold double move add move_back compact release
permutation hold double replace compact release
permutation repeatable add compact double end
permutation repeatable replace compact double end
