-- Parallel scans of sorted tables give a heap table's answers.
CREATE SCHEMA parallel_scan;
SET search_path = parallel_scan;
CREATE TABLE twin (a int, b int, v int, PRIMARY KEY (a, b)) USING heap;
CREATE TABLE t (LIKE twin INCLUDING ALL) USING dyntable WITH (block_size = 512);
CREATE TABLE cols (LIKE twin INCLUDING ALL) USING dyntable WITH (optimize_for = scan);

-- Rows in several tablets, in overlapping runs and in memory.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{twin,t,cols}'::text[] LOOP
        EXECUTE format('INSERT INTO %I SELECT i / 100, i %% 100, i FROM generate_series(0, 9999) i', name);
        COMMIT;
        PERFORM dyntable.flush(name), dyntable.reshard(name, pivot_keys => '[[], [30], [60, 50]]')
        WHERE name <> 'twin';
        EXECUTE format('UPDATE %I SET v = -v WHERE v %% 7 = 0', name);
        COMMIT;
        PERFORM dyntable.flush(name) WHERE name <> 'twin';
        EXECUTE format('DELETE FROM %I WHERE v %% 11 = 0 OR a BETWEEN 40 AND 49', name);
        EXECUTE format('INSERT INTO %I SELECT i / 100, i %% 100, i FROM generate_series(10000, 11999) i', name);
        COMMIT;
    END LOOP;
END $$;
ANALYZE twin, t, cols;

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;
CREATE FUNCTION field(plan jsonb, name text) RETURNS numeric
    RETURN jsonb_path_query_first(plan, format('strict $.**.%s', to_json(name))::jsonpath)::numeric;

-- The query has %1$s for the table. A table that is made from it gets a parallel plan.
CREATE FUNCTION compare(query text, tables text[] = '{t,cols}')
    RETURNS TABLE (name text, has_workers boolean, rows bigint, agrees boolean)
    LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'CREATE TABLE wanted USING heap AS ' || format(query, 'twin');
    FOREACH name IN ARRAY tables LOOP
        has_workers := field(plan_of('CREATE TABLE got USING heap AS ' || format(query, name)),
                             'Workers Launched') > 0;
        EXECUTE 'SELECT (SELECT count(*) FROM got), NOT EXISTS ((TABLE got EXCEPT ALL TABLE wanted)
                        UNION ALL (TABLE wanted EXCEPT ALL TABLE got))' INTO rows, agrees;
        DROP TABLE got;
        RETURN NEXT;
    END LOOP;
    DROP TABLE wanted;
END $$;

-- A small table is not worth workers.
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE v % 1000 = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
ALTER TABLE twin SET (parallel_workers = 0);
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE v % 1000 = 1;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE a BETWEEN 10 AND 90 AND v % 10 = 1 ORDER BY a, b;
EXPLAIN (COSTS OFF) SELECT stddev(v) FROM t;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE a IN (1, 2, 3) AND b = 5;

SELECT c.*, condition
FROM unnest(ARRAY[
    'true', 'v > 5000', 'a BETWEEN 25 AND 75', 'a < 9 OR a > 95 OR (a = 50 AND b = 1)',
    'a = ANY (ARRAY(SELECT generate_series(0, 130, 3)))',
    'a = ANY (ARRAY(SELECT generate_series(0, 130))) AND b IN (1, 50, 200, 201) OR a > 110',
    '(a, b) > (60, 49)', 'a BETWEEN 40 AND 49', 'a > (SELECT 200)']) condition,
    compare('SELECT * FROM %1$s WHERE ' || condition) c;

-- Each participant's rows are in key order.
SELECT * FROM compare('SELECT array_agg(v) FROM (SELECT v FROM %1$s WHERE v %% 3 = 0 ORDER BY a, b) s');

-- The workers' counters are included: one search for each of the 24 pieces.
SET parallel_leader_participation = off;
SELECT field(plan, 'Key Ranges') AS ranges, field(plan, 'Chunks Read') > 0 AS has_read
FROM plan_of('SELECT * FROM t') plan;
SELECT field(plan_of('SELECT * FROM t LIMIT 1'), 'Key Ranges') > 0 AS also_under_limit;
SELECT * FROM compare('SELECT a, stddev(v) FROM %1$s GROUP BY a');

-- Lookups and index scans run in workers, and are not split.
CREATE INDEX ON cols (v);
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_memoize = off;
\set joined 'SELECT x.v FROM t x JOIN %1$s y ON (y.a, y.b) = (x.b, x.a) WHERE x.v %% 100 = 1'
SELECT node ->> 'Alias' AS alias, node -> 'Parallel Aware' AS aware, node ->> 'Access' AS access,
    node -> 'Key Lookups' AS lookups
FROM jsonb_path_query(plan_of(format(:'joined', 'cols')),
    'strict $.** ? (@."Node Type" == "Foreign Scan")') node;
SELECT * FROM compare(:'joined', '{cols}');
SELECT * FROM compare('SELECT x.v FROM t x JOIN %1$s y ON y.v = x.v + 1 WHERE x.v %% 100 = 1', '{cols}');
RESET enable_hashjoin;
RESET enable_mergejoin;
RESET enable_memoize;
RESET parallel_leader_participation;

-- Rescans, with other bounds each time.
SET enable_material = off;
SELECT * FROM compare('SELECT i, s.* FROM generate_series(0, 100, 50) i LEFT JOIN
    (SELECT stddev(v), count(*) FROM %1$s) s ON i <> s.count');
RESET enable_material;
SELECT * FROM compare('SELECT i, (SELECT stddev(v) FROM %1$s WHERE a > (SELECT i + 1))
    FROM generate_series(0, 150, 50) i');

-- With no worker to be had, the leader reads every piece.
SET max_parallel_workers = 0;
SELECT * FROM compare('SELECT * FROM %1$s WHERE a > 5');
RESET max_parallel_workers;

BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT * FROM compare('SELECT * FROM %1$s', '{t}');
SELECT locktype, relation::regclass FROM pg_locks
WHERE mode = 'SIReadLock' AND relation = '"t$storage"'::regclass AND pid = pg_backend_pid();
COMMIT;

-- A transaction that has written launches no workers, also once its writes are in chunks.
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
UPDATE twin SET v = v + 1;
UPDATE t SET v = v + 1;
SELECT * FROM compare('SELECT * FROM %1$s', '{t}');
ROLLBACK;

-- CREATE TABLE AS into a dynamic table. The function tells where a row was read.
CREATE FUNCTION reader() RETURNS int LANGUAGE plpgsql PARALLEL SAFE COST 1000
    AS $$ BEGIN RETURN pg_backend_pid(); END $$;
SET parallel_leader_participation = off;
CREATE TABLE copied USING dyntable WITH (key = 'a, b') AS SELECT *, reader() FROM t;
SELECT count(*), bool_and(reader <> pg_backend_pid()) AS by_workers FROM copied;
RESET parallel_leader_participation;

-- Partitions of both kinds, one of them empty.
CREATE TABLE parts (LIKE twin) PARTITION BY RANGE (a);
CREATE TABLE part1 PARTITION OF parts (PRIMARY KEY (a, b)) FOR VALUES FROM (0) TO (40) USING dyntable;
CREATE TABLE part2 PARTITION OF parts (PRIMARY KEY (a, b)) FOR VALUES FROM (40) TO (50) USING dyntable;
CREATE TABLE part3 PARTITION OF parts FOR VALUES FROM (50) TO (80) USING heap;
CREATE TABLE part4 PARTITION OF parts FOR VALUES FROM (80) TO (200) USING dyntable;
INSERT INTO parts TABLE twin;
ANALYZE parts;
EXPLAIN (COSTS OFF) SELECT * FROM parts WHERE v % 2 = 0;
SELECT * FROM compare('SELECT * FROM %1$s WHERE v %% 2 = 0', '{parts}');

-- Keys too long for all the cuts to be kept.
CREATE TABLE long_keys (k text PRIMARY KEY) USING dyntable;
INSERT INTO long_keys SELECT repeat('k', 2000) || i FROM generate_series(1, 100) i;
SELECT count(DISTINCT k), count(*) FROM (SELECT k FROM long_keys WHERE reader() > 0 OFFSET 0) s;
SELECT field(plan_of('SELECT k FROM long_keys'), 'Key Ranges') BETWEEN 2 AND 23 AS has_fewer_pieces;

SET client_min_messages = warning;
DROP SCHEMA parallel_scan CASCADE;
