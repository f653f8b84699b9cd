# DDL waits for writers, and then checks or keeps the rows that they committed, even
# though its own snapshot is older.

setup
{
	CREATE TABLE items (id int NOT NULL, v int);
	INSERT INTO items VALUES (1, 1);
}

teardown { DROP TABLE items; }

session writer
setup			{ BEGIN; }
step insert		{ INSERT INTO items VALUES (2, NULL); }
step commit		{ COMMIT; }
step read		{ SELECT * FROM items ORDER BY id; }

session owner
setup			{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step retype		{ ALTER TABLE items ALTER v TYPE text USING 'was ' || v; }
step addkey		{ ALTER TABLE items ADD PRIMARY KEY (id); }
step notnull	{ ALTER TABLE items ALTER v SET NOT NULL; }
step empty		{ TRUNCATE items; }
step keep		{ COMMIT; }
step undo		{ ROLLBACK; }

permutation insert retype commit read keep
permutation insert retype commit read undo
permutation insert addkey commit keep read
permutation insert notnull commit undo read
permutation insert empty commit read keep
permutation insert empty commit read undo
