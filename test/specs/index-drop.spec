# A cached plan that waits for the drop of its index is made anew.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 10), (2, 20);
	CREATE INDEX t_v ON t (v);
}
teardown { DROP TABLE t; }

session a
step a_drop		{ BEGIN; DROP INDEX t_v; }
step a_commit	{ COMMIT; }

session b
setup
{
	SET client_min_messages = error;
	SET enable_seqscan = off;
	SET dyntable.force_index = t_v;
	PREPARE find AS SELECT k FROM t WHERE v = 20;
}
step b_find		{ EXECUTE find; }

permutation b_find a_drop b_find a_commit
