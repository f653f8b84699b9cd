# What others did to a key before we inserted it does not concern our row.

setup { CREATE TABLE t (k int PRIMARY KEY, v int); }
teardown { DROP TABLE t; }

session a
setup { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step insert { INSERT INTO t VALUES (1, 10); }
step update { UPDATE t SET v = v + 1 RETURNING *; }
step lock { SELECT * FROM t FOR UPDATE; }
step delete { DELETE FROM t RETURNING *; }
step commit { COMMIT; }

session b
step come { INSERT INTO t VALUES (1, 0); }
step go { DELETE FROM t; }

permutation come go insert update lock delete commit
