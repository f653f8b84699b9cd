# Writers wait for each other alike when the row is in a row chunk or a column chunk, and a
# consumer gets a late commit after a flush.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, u int UNIQUE, v int);
	INSERT INTO t VALUES (1, 10, 0), (2, 20, 0);
	CREATE TABLE q (name text);
	SELECT dyntable.register_consumer('q', 'c');
}
teardown { DROP TABLE t, q; }

session keeper
step columns	{ ALTER TABLE t SET (optimize_for = scan); ALTER TABLE q SET (optimize_for = scan); }
step flush		{ DO $$ BEGIN PERFORM dyntable.flush('t'), dyntable.flush('q'); END $$; }
step take		{ SELECT * FROM dyntable.consume(NULL::q, 'c', 9); }
step show		{ SELECT * FROM t ORDER BY k; }

session a
step a_add		{ BEGIN; UPDATE t SET v = v + 1 WHERE k = 1; }
step a_delete	{ BEGIN; DELETE FROM t WHERE k = 1; }
step a_send		{ BEGIN; INSERT INTO q VALUES ('slow'); }
step a_prepare	{ PREPARE TRANSACTION 'a'; }
step a_finish	{ COMMIT PREPARED 'a'; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_add		{ UPDATE t SET v = v + 1 WHERE k = 1; }
step b_key		{ UPDATE t SET k = 1 WHERE k = 2; }
step b_value	{ INSERT INTO t VALUES (3, 10, 0); }
step b_send		{ INSERT INTO q VALUES ('quick'); }
step b_end		{ COMMIT; }

permutation flush a_add b_add a_commit show
permutation flush a_add b_rr b_add a_commit b_end
permutation flush a_delete b_key a_abort a_delete b_key a_commit show
permutation flush a_delete b_value a_abort a_delete b_value a_commit show
permutation a_send a_prepare b_send flush take a_finish take take

permutation columns flush a_add b_add a_commit show
permutation columns flush a_add b_rr b_add a_commit b_end
permutation columns flush a_delete b_key a_abort a_delete b_key a_commit show
permutation columns flush a_delete b_value a_abort a_delete b_value a_commit show
permutation columns a_send b_send flush take a_commit flush take take
permutation columns a_send b_send flush take a_abort b_send take take
