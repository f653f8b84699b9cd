# A transaction may still see a unique value whose row has expired for later ones.

setup
{
	CREATE TABLE other (k int PRIMARY KEY) WITH (min_data_versions = 0);
	CREATE TABLE t (k int PRIMARY KEY, u int UNIQUE, ends date)
		WITH (ttl_column = ends, ttl_after = '99 years', min_data_ttl = 0);
	INSERT INTO t VALUES (1, 50, '2000-01-01');
}
teardown { DROP TABLE t, other; }

# Reading the other table fixes its time.
session early
step e_begin		{ BEGIN; TABLE other; }
step e_repeatable	{ BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE other; }
step e_read			{ SELECT k, u FROM t; }
step e_find			{ SET LOCAL dyntable.force_index = t_u_key; SELECT k FROM t WHERE u = 50; }
step e_insert		{ INSERT INTO t VALUES (3, 50); }
step e_update		{ UPDATE t SET u = 50; }
step e_end			{ COMMIT; }

session late
step l_expire		{ ALTER TABLE t SET (ttl_after = 0); }
step l_take_value	{ INSERT INTO t VALUES (2, 50); }
step l_take_key		{ INSERT INTO t VALUES (1, 60); }
step l_delete		{ DELETE FROM t; }
step l_compact		{ SELECT dyntable.compact('t'); }

permutation e_repeatable l_expire e_read l_take_value l_compact e_read e_find e_end e_read
permutation e_begin l_expire e_insert e_end

# Once its row has been replaced, the value is no duplicate, and a retry takes it.
permutation e_begin l_expire l_take_key e_read e_insert e_end e_insert e_read
permutation e_begin l_expire l_take_key e_update e_end e_update e_read
permutation e_begin l_expire l_take_key l_delete e_insert e_end e_insert e_read
