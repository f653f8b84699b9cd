# A recheck gives heap's answer when the plan filters and aggregates vectors.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, g int, v int);
	CREATE TABLE facts (k int PRIMARY KEY, g int, v int);
	CREATE PROCEDURE use_columns(name regclass) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE format('ALTER TABLE %s SET (optimize_for = scan, row_index_stride = 100)', name);
		PERFORM dyntable.flush(name);
	END $$;
	CREATE FUNCTION on_vectors(query text) RETURNS boolean LANGUAGE plpgsql AS $$
	DECLARE
		plan jsonb;
	BEGIN
		IF current_setting('default_table_access_method') = 'heap' THEN
			RETURN true;
		END IF;
		EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
		RAISE EXCEPTION 'undo the query';
	EXCEPTION WHEN raise_exception THEN
		RETURN plan @? 'strict $.** ? (@."Strides Batched" > 0 || @."Strides Skipped by Vector Filter" > 0)';
	END $$;
	INSERT INTO t SELECT i, i % 3, i * 7 % 2000 FROM generate_series(1, 2000) i;
	INSERT INTO facts SELECT i, i % 3, i FROM generate_series(1, 2000) i;
}
setup
{
	DO $$
	BEGIN
		IF current_setting('default_table_access_method') <> 'heap' THEN
			CALL use_columns('t');
			CALL use_columns('facts');
		END IF;
	END $$;
	ANALYZE t, facts;
}
teardown { DROP TABLE t, facts; DROP ROUTINE use_columns, on_vectors; }

session a
setup			{ BEGIN; }
step a_keep		{ UPDATE t SET v = 14 WHERE k = 1; }
step a_leave	{ UPDATE t SET v = 8 WHERE k = 1; }
step a_regroup	{ UPDATE t SET g = 0 WHERE k = 1; }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_facts	{ UPDATE facts SET v = 0; }
step a_commit	{ COMMIT; }

# v is 7 and 14 where k is 1 and 2.
session b
setup
{
	DEALLOCATE ALL;
	PREPARE filtered AS UPDATE t SET v = -v WHERE v + 1 IN (8, 15) RETURNING *;
	PREPARE locked AS SELECT * FROM t WHERE v + 1 IN (8, 15) ORDER BY v LIMIT 1 FOR UPDATE;
	PREPARE correlated AS
		UPDATE t SET v = (SELECT sum(v) FROM facts WHERE g = t.g) WHERE k = 1 RETURNING *;
	PREPARE itself AS
		UPDATE t SET v = v + (SELECT sum(v) FROM t o WHERE o.g = t.g) WHERE k = 1 RETURNING *;
	PREPARE joined AS
		UPDATE t SET v = total FROM (SELECT g, sum(v) AS total FROM facts GROUP BY g) s
		WHERE s.g = t.g AND k = 1 RETURNING t.*;
}
step plans
{
	SELECT name, on_vectors('EXECUTE ' || name)
	FROM unnest(ARRAY['filtered', 'locked', 'correlated', 'itself', 'joined']) name;
}
step filtered	{ EXECUTE filtered; }
step locked		{ EXECUTE locked; }
step correlated	{ EXECUTE correlated; }
step itself		{ EXECUTE itself; }
step joined		{ EXECUTE joined; }

permutation plans a_commit
permutation a_keep filtered a_commit
permutation a_leave filtered a_commit
permutation a_delete filtered a_commit
permutation a_regroup locked a_commit
permutation a_leave locked a_commit
permutation a_regroup a_facts correlated a_commit
permutation a_regroup a_keep itself a_commit
permutation a_keep a_facts joined a_commit
permutation a_regroup joined a_commit
