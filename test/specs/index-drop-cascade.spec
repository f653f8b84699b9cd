# A cached plan is made anew when its index goes by CASCADE.

setup
{
	CREATE FUNCTION tenth(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 / 10;
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10), (2, 20);
	CREATE INDEX t_v ON t (v, tenth(v));
}
teardown
{
	SET client_min_messages = warning;
	DROP TABLE t;
	DROP FUNCTION IF EXISTS tenth;
}

session a
setup				{ SET client_min_messages = warning; BEGIN; }
step a_index		{ DROP INDEX t_v CASCADE; }
step a_function		{ DROP FUNCTION tenth CASCADE; }
step a_commit		{ COMMIT; }

session b
setup
{
	SET client_min_messages = error;
	SET enable_seqscan = off;
	SET dyntable.force_index = t_v;
	PREPARE find AS SELECT k FROM t WHERE v = 20;
}
step b_find			{ EXECUTE find; }
teardown			{ DEALLOCATE find; }

permutation b_find a_index b_find a_commit
permutation b_find a_function b_find a_commit
