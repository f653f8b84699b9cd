# A serializable consumer conflicts with each writer whose rows it misses, not only the first.

setup
{
	CREATE TABLE q (n int);
	CREATE TABLE batches (closed int) USING heap;
	SELECT dyntable.register_consumer('q', 'c');
}
teardown { DROP TABLE q, batches; }

session plain
step p_add		{ INSERT INTO q VALUES (1); }
step p_flush	{ SELECT dyntable.flush('q'); }

session writer
step w_add
{
	BEGIN ISOLATION LEVEL SERIALIZABLE;
	INSERT INTO q SELECT count(*) FROM batches;
	COMMIT;
}

session consumer
setup			{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 AS started; }
step c_take		{ SELECT * FROM dyntable.consume(NULL::q, 'c', 9); }
step c_pull		{ SELECT * FROM dyntable.pull_queue(NULL::q, 'c', 9); }
step c_close	{ INSERT INTO batches VALUES (1); }
step c_commit	{ COMMIT; }

permutation w_add c_take c_close c_commit
permutation p_add w_add c_take c_close c_commit
permutation p_add w_add p_flush c_pull c_close c_commit
permutation p_add c_take c_close c_commit
