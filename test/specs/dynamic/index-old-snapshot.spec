# An index answers for no snapshot that is older than it, even in a cached plan. Nor
# does an entry speak for a row that the transaction has written anew.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10), (2, 20);
	CREATE FUNCTION listing() RETURNS int[] STABLE LANGUAGE plpgsql AS
		'BEGIN RETURN ARRAY(SELECT v FROM t WHERE v > 0 ORDER BY v DESC); END';
}
teardown { DROP TABLE t; DROP FUNCTION listing; }

session a
step a_update	{ UPDATE t SET v = 30 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_index	{ CREATE INDEX t_v ON t (v); }

session b
setup			{ SET dyntable.force_index = t_v; SET client_min_messages = error; }
step b_begin	{ BEGIN; }
step b_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step b_declare	{ DECLARE c CURSOR FOR SELECT listing(); }
step b_fetch	{ FETCH c; }
step b_read		{ SELECT listing(); }
step b_insert	{ INSERT INTO t VALUES (1, 5); }
step b_delete	{ DELETE FROM t WHERE k = 1; }
step b_commit	{ COMMIT; }

permutation b_rr a_update a_index b_read b_commit b_read
permutation b_begin b_declare a_update a_index b_read b_fetch b_commit
permutation a_index b_rr a_delete b_read b_insert b_read b_delete b_read b_commit
