# An online build waits out each generation of writers, and ends with what they all wrote.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, a int);
	INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
}
teardown { DROP TABLE t; }

session early
step e_begin	{ BEGIN; UPDATE t SET a = 31 WHERE k = 3; }
step e_restore	{ UPDATE t SET a = 10 WHERE k = 1; }
step e_commit	{ COMMIT; }

session builder
step build		{ CREATE UNIQUE INDEX CONCURRENTLY i ON t (a); }
step offline	{ CREATE INDEX i ON t (a); }

session late
step l_change	{ UPDATE t SET a = a + 1 WHERE k < 3; }
step l_state	{ SELECT state FROM dyntable.indexes; }
step l_rr		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step l_replace	{ INSERT INTO t VALUES (3, 33); }
step l_find		{ SELECT * FROM t WHERE a > 25; }
step l_entries	{ SELECT index_key, primary_key FROM dyntable.read_index('i'); }
step l_commit	{ COMMIT; }

session other
step o_delete	{ DELETE FROM t WHERE k = 3; }

# The entry for 10 is removed, and then nobody puts it back.
permutation e_begin build l_state l_change e_restore e_commit l_state l_entries

# A plain build waits for writers, and does not serve a snapshot from before it.
permutation l_rr e_begin offline e_commit l_find l_entries l_commit l_entries

# The snapshot sees the old row's entry, but no longer the row.
permutation offline l_rr o_delete l_replace l_find l_entries l_commit l_entries
