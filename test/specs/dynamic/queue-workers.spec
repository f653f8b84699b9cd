# Workers of one consumer take different tablets, and a late commit is not skipped.

setup
{
	CREATE TABLE q ("$tablet_index" bigint, "$row_index" bigint, n int) WITH (tablet_count = 2);
	SELECT dyntable.register_consumer('q', 'c'), dyntable.create_producer_session('q', 'p');
}
teardown { DROP TABLE q; }

session slow
step s_add		{ BEGIN; INSERT INTO q ("$tablet_index", n) VALUES (0, 1); }
step s_push		{ BEGIN; SELECT * FROM dyntable.push_queue('q', 'p', 0, 0, jsonb_build_array(jsonb_build_object('n', 1))); }
step s_trim		{ SELECT dyntable.trim('q', 0, 1), dyntable.compact('q'); }
step s_commit	{ COMMIT; }

session quick
step q_add		{ INSERT INTO q ("$tablet_index", n) VALUES (0, 2); }
step q_other	{ INSERT INTO q ("$tablet_index", n) VALUES (1, 3); }
step q_retry	{ SELECT * FROM dyntable.push_queue('q', 'p', 0, 0, jsonb_build_array(jsonb_build_object('n', 1))); }

session a
step a_begin	{ BEGIN; }
step a_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM q; }
step a_take		{ SELECT * FROM dyntable.consume(NULL::q, 'c', 9, tablet_index => 0); }
step a_read		{ SELECT count(*) FROM q; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_take		{ SELECT * FROM dyntable.consume(NULL::q, 'c', 9); }
step b_advance	{ SELECT dyntable.advance_consumer('q', 'c', 0, 1, 0); }
step b_drop		{ SELECT dyntable.unregister_consumer('q', 'c'); }

permutation s_add q_add b_take s_commit b_take

# The held tablet is passed over, and comes back with the rollback.
permutation q_add q_other a_begin a_take b_take b_take a_abort b_take

# Whoever moves an offset second finds it changed.
permutation q_add a_begin a_take b_advance a_commit
permutation q_add a_rr b_take a_take a_abort
permutation q_add a_begin a_take b_drop a_commit a_take

# A retry waits for the first attempt.
permutation s_push q_retry s_commit a_read

# A snapshot keeps the rows that a later trim removes.
permutation q_add a_rr s_trim a_read a_commit a_read
