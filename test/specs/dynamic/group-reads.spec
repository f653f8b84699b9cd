# Statements share the lock groups that they only read, and a writer of one waits for them.

setup
{
	CREATE TABLE g (k int PRIMARY KEY, a int OPTIONS (lock 'a'), b int OPTIONS (lock 'b'),
		c int OPTIONS (lock 'c'), n int OPTIONS (aggregate 'sum', lock 'n'));
	INSERT INTO g VALUES (1, 0, 0, 1, 0);
}
teardown { DROP TABLE g; }

session one
setup				{ BEGIN; }
step a_from_c		{ UPDATE g SET a = c; }
step add			{ UPDATE g SET n = n + 1; }
step commit			{ COMMIT; }

session two
step repeatable		{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_from_c		{ UPDATE g SET b = c + 1; }
step b_from_a		{ UPDATE g SET b = a + 10; }
step b_from_n		{ UPDATE g SET b = n; }
step set_c			{ UPDATE g SET c = 5; }
step also_add		{ UPDATE g SET n = n + 1; }
step end			{ COMMIT; }
step read			{ SELECT * FROM g; }

permutation a_from_c b_from_c commit read
permutation a_from_c b_from_a commit read
permutation a_from_c repeatable b_from_a commit end read
permutation a_from_c set_c commit read
permutation add also_add b_from_n commit read
