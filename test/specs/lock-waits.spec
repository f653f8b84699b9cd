# The ways not to wait for a row: SKIP LOCKED, NOWAIT, lock_timeout and cancel.

setup
{
	CREATE TABLE jobs (id int PRIMARY KEY, owner text);
	INSERT INTO jobs SELECT g, NULL FROM generate_series(1, 3) g;
}
teardown { DROP TABLE jobs; }

session a
setup			{ BEGIN; }
step a_next		{ SELECT * FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED; }
step a_share	{ SELECT * FROM jobs WHERE id = 2 FOR SHARE; }
step a_joined	{ SELECT id FROM jobs JOIN (VALUES (2), (9)) v (n) ON id + 0 = n FOR UPDATE OF jobs; }
step a_insert	{ INSERT INTO jobs VALUES (4, 'a'); }
step a_claim
{
	UPDATE jobs SET owner = 'a' WHERE id =
		(SELECT id FROM jobs WHERE owner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
	RETURNING *;
}
step a_cancel
{
	SELECT pg_cancel_backend(pid) FROM pg_stat_activity
	WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid));
}
step a_commit	{ COMMIT; }

session b
step b_free		{ SELECT * FROM jobs ORDER BY id FOR UPDATE SKIP LOCKED; }
step b_shareable { SELECT * FROM jobs ORDER BY id FOR SHARE SKIP LOCKED; }
step b_nowait	{ SELECT * FROM jobs ORDER BY id FOR UPDATE NOWAIT; }
step b_claim
{
	UPDATE jobs SET owner = 'b' WHERE id =
		(SELECT id FROM jobs WHERE owner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
	RETURNING *;
}
step b_joined	{ UPDATE jobs SET owner = 'b' FROM (VALUES (3), (9)) v (n) WHERE id + 0 = n RETURNING id; }
step b_impatient { SET lock_timeout = '10ms'; }
step b_update	{ UPDATE jobs SET owner = 'b'; }
step b_insert	{ INSERT INTO jobs VALUES (4, 'b'); }
step show		{ SELECT * FROM jobs ORDER BY id; }
teardown		{ RESET lock_timeout; }

permutation a_next b_free a_commit b_free
permutation a_share b_free b_shareable a_commit
permutation a_claim b_claim a_claim b_claim a_commit show
permutation a_next b_nowait a_commit b_nowait

# Rows that a join discards are neither locked nor waited for.
permutation a_joined b_free b_joined a_commit

permutation a_share b_impatient b_update(*) show a_commit
permutation a_insert b_impatient b_insert(*) show a_commit
permutation a_share b_update(a_cancel) a_cancel show a_commit
