# Commands that let a heap table's writers and readers go on do so on a dynamic table.

setup
{
	CREATE TABLE whole (k int, v int) PARTITION BY RANGE (k);
	CREATE TABLE t PARTITION OF whole (PRIMARY KEY (k)) FOR VALUES FROM (0) TO (10);
	CREATE TABLE other (k int PRIMARY KEY, v int);
	INSERT INTO t VALUES (1, 1);
	ALTER TABLE t ADD CONSTRAINT positive CHECK (v > 0) NOT VALID;
}
teardown { DROP TABLE other, whole; }

session ddl
step begin		{ BEGIN; }
step validate	{ ALTER TABLE t VALIDATE CONSTRAINT positive; }
step statistics	{ ALTER TABLE t ALTER v SET STATISTICS 50; }
step distinct	{ ALTER TABLE t ALTER v SET (n_distinct = 5); }
step comment	{ COMMENT ON TABLE t IS 'busy'; }
step grant		{ GRANT SELECT ON t TO PUBLIC; }
step analyze	{ ANALYZE t; }
step vacuum		{ VACUUM t; }
step attach		{ ALTER TABLE whole ATTACH PARTITION other FOR VALUES FROM (10) TO (20); }
step share		{ LOCK TABLE t IN SHARE MODE; }
step add		{ ALTER TABLE whole ADD w int DEFAULT 7; }
step commit		{ COMMIT; }

session user
step open		{ BEGIN; }
step write		{ UPDATE whole SET v = v + 1; }
step read		{ SELECT * FROM t; }
step close		{ COMMIT; }

permutation begin validate statistics distinct comment grant analyze attach write read commit
permutation open write validate statistics distinct comment grant analyze vacuum attach close read

# These wait, as on heap.
permutation begin share read write commit read
permutation open write add close read
