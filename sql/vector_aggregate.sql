-- Aggregates are computed on the vectors of column chunks, and give a heap table's answers.
CREATE SCHEMA vector_aggregate;
SET search_path = vector_aggregate;
CREATE TABLE twin (a int, b int, s smallint, i int, big bigint, r real, d float8, price numeric(10, 2),
    n numeric, word text, token text, ok boolean, day date, at timestamp, PRIMARY KEY (a, b)) USING heap;
CREATE TABLE t (LIKE twin INCLUDING ALL) USING dyntable WITH (optimize_for = scan, row_index_stride = 128);
CREATE TABLE log (LIKE twin) USING dyntable WITH (optimize_for = scan, row_index_stride = 128);
INSERT INTO twin
SELECT g / 40, g % 40, nullif(g % 7, 3), g * 7919 % 1000 - 500, 9000000000000000000 - g, g % 64 / 4.0,
    CASE WHEN g % 5 > 0 THEN g / 8.0 END, g % 300 * 0.37, CASE WHEN g < 2000 THEN g * 0.5 ELSE g % 9 END,
    ('{red,green,blue,Black,NULL}'::text[])[1 + g * g % 7], md5(g::text), g % 3 = 0,
    date '2030-01-01' + g % 50, timestamp '1999-12-25' + g * interval '7 minutes'
FROM generate_series(0, 3999) g;
INSERT INTO t TABLE twin;
INSERT INTO log TABLE twin;
SELECT dyntable.flush('t'), dyntable.flush('log');
ANALYZE twin, t, log;

-- The query has %1$s for the table. "work" is what the scan's counters say.
CREATE FUNCTION compare(query text, name text = 't', OUT rows int, OUT agrees boolean, OUT work text)
    LANGUAGE plpgsql AS $$
DECLARE
    listing text := 'SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q';
    plan jsonb;
    got text[];
    wanted text[];
BEGIN
    EXECUTE format(listing, format(query, name)) INTO got;
    EXECUTE format(listing, format(query, 'twin')) INTO wanted;
    rows := coalesce(cardinality(got), 0);
    agrees := got IS NOT DISTINCT FROM wanted;
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || format(query, name) INTO plan;
    SELECT string_agg(label, ' ') INTO work
    FROM (VALUES ('batches', '"Strides Batched" > 0'), ('sorted', 'Grouping == "Sorted"'),
        ('hashed', 'Grouping == "Hashed"'), ('statistics', '"Strides Answered by Statistics" > 0'),
        ('discards', '"Groups Discarded" > 0'), ('flushes', '"Group Flushes" > 0'),
        ('workers', '"Workers Launched" > 0')) v (label, test)
    WHERE plan @? format('strict $.** ? (@.%s)', test)::jsonpath;
END $$;

EXPLAIN (COSTS OFF) SELECT sum(i) FROM t WHERE s > 2;
EXPLAIN (COSTS OFF, VERBOSE) SELECT word, avg(price) FILTER (WHERE ok) FROM t GROUP BY word HAVING count(*) > 1;
EXPLAIN (COSTS OFF) SELECT a, sum(i) FROM t WHERE a > 5 GROUP BY a ORDER BY 2 DESC LIMIT 3 OFFSET 1;

CREATE TABLE queries (id serial, query text) USING heap;
INSERT INTO queries (query) VALUES
    ('SELECT count(*), count(s), sum(s), avg(i), sum(price), avg(price), min(day), max(at) FROM %1$s'),
    ('SELECT sum(big), avg(big), sum(n), avg(n), min(n + 0.00), max(price) FROM %1$s'),
    ('SELECT sum(r), avg(r), sum(d), avg(d), min(r), max(d), bool_and(ok), bool_or(i > 498) FROM %1$s'),
    ('SELECT min(word), max(word), min(token), max(upper(word) COLLATE "C") FROM %1$s'),
    ('SELECT count(*), sum(i), min(word), avg(d), avg(big) FROM %1$s WHERE i + s > 9000'),
    ('SELECT sum(i * s + 1), sum(price * price - i), sum(d / 2 * r), sum(i / 3 %% 5), sum(big::numeric * 2) FROM %1$s'),
    ('SELECT count(*) FROM %1$s WHERE word LIKE ''%%l%%'' AND NOT (s IN (1, 2) OR d < 100) OR token > ''f8'''),
    ('SELECT count(*) FILTER (WHERE s NOT IN (1, NULL)), sum(100 / s) FILTER (WHERE s <> 0) FROM %1$s'),
    ('SELECT sum(CASE WHEN s = 0 THEN -1 WHEN ok THEN 100 / s END), sum(coalesce(s, i)), sum(CASE WHEN ok THEN price ELSE 0 END) FROM %1$s'),
    ('SELECT word, count(*), sum(price), min(token) FROM %1$s GROUP BY word'),
    ('SELECT s, ok, day, avg(i) FROM %1$s WHERE price >= 20.005 GROUP BY 1, 2, 3 HAVING max(i) > 0'),
    ('SELECT at::date, d > 200, upper(word), price, count(*) FROM %1$s GROUP BY 1, 2, 3, 4'),
    ('SELECT token, r, sum(big) FROM %1$s GROUP BY 1, 2'),
    ('SELECT a, count(*), sum(price), max(word) FROM %1$s WHERE s > 0 GROUP BY a'),
    ('SELECT a, sum(i) FROM %1$s GROUP BY a ORDER BY 2 DESC, 1 LIMIT 3'),
    ('SELECT i, avg(price) FROM %1$s GROUP BY i ORDER BY 2, 1 LIMIT 3 OFFSET 2'),
    ('SELECT a, count(d) FROM %1$s GROUP BY a ORDER BY 2 FETCH FIRST ROW WITH TIES'),
    ('SELECT x, (SELECT sum(i * x) FROM %1$s WHERE s <> x AND i < (SELECT 7)) FROM generate_series(1, 3) x'),
    ('SELECT a, count(*) FROM %1$s GROUP BY a HAVING sum(i) > 0 AND avg(price) <= 51.615 AND max(word) > ''a'''),
    ('SELECT i %% 10 + 1, count(*) FROM %1$s GROUP BY i %% 10 HAVING count(*) > 100 ORDER BY 1'),
    ('SELECT count(CASE WHEN ok THEN repeat(''x'', 1000) END) FROM %1$s'),
    ('SELECT stddev(i), count(DISTINCT s) FROM %1$s'),
    ('SELECT count(*) FROM %1$s WHERE random() < 2');
SELECT id, c.* FROM queries, compare(query) c ORDER BY id;
SELECT bool_and(agrees), count(*) FILTER (WHERE work ~ 'batches') FROM queries, compare(query, 'log');
SET dyntable.enable_simd = off;
SELECT bool_and(agrees), count(*) FILTER (WHERE work ~ 'batches') FROM queries, compare(query);
RESET dyntable.enable_simd;
SET dyntable.enable_pushdown = off;
SELECT bool_and(agrees), count(work) FROM queries, compare(query);
RESET dyntable.enable_pushdown;

-- Newer versions in another run, in memory and in the transaction; and a tablet's edge in a group.
CREATE PROCEDURE change_both(command text) LANGUAGE plpgsql
    AS $$ BEGIN EXECUTE format(command, 't'); EXECUTE format(command, 'twin'); END $$;
SELECT dyntable.reshard('t', pivot_keys => '[[], [50, 20]]');
CALL change_both('UPDATE %s SET i = i + 1, word = ''grey'' WHERE (a * 40 + b) %% 37 = 0');
SELECT dyntable.flush('t');
CALL change_both('DELETE FROM %s WHERE (a * 40 + b) %% 101 = 0 OR a = 70');
BEGIN;
CALL change_both('INSERT INTO %s (a, b, i, n, d) VALUES (-1, 0, 5000, ''NaN'', ''Infinity''), (30, 99, 1, 1e40, 0), (70, 0, 2, 0, ''-0'')');
SELECT id, c.* FROM queries, compare(query) c ORDER BY id;
COMMIT;

SET work_mem = '64kB';
SELECT * FROM compare('SELECT i, sum(price), max(token) FROM %1$s GROUP BY 1');
SELECT * FROM compare('SELECT i, sum(price), max(token) FROM %1$s GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2');
RESET work_mem;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT id, c.* FROM queries, compare(query) c WHERE id IN (2, 10, 14, 15, 16, 19, 20) ORDER BY id;
RESET parallel_setup_cost;
RESET parallel_tuple_cost;
RESET min_parallel_table_scan_size;

-- Several versions of a key in one stride, of which the past sees the older.
SELECT dyntable.generate_timestamp() AS ts \gset
UPDATE t SET i = 0, s = NULL WHERE b % 2 = 0;
SELECT dyntable.compact('t');
SELECT bool_and(agrees), count(*) FILTER (WHERE work ~ 'batches')
FROM queries, compare(query, format('dyntable.as_of(NULL::t, %s)', :ts));
UPDATE twin SET i = 0, s = NULL WHERE b % 2 = 0;
SELECT bool_and(agrees), count(*) FILTER (WHERE work ~ 'batches') FROM queries, compare(query);

-- The errors are PostgreSQL's, and come only from rows that reach the expression.
SELECT sum(i * 10000000) FROM t WHERE a > 0;
SELECT sum(big + big) FROM t;
SELECT sum(s * 6000::smallint) FROM t;
SELECT sum(1 / s) FROM t;
SELECT sum(d * 1e308) FROM t WHERE a > 0;
SELECT sum(r * 1e37::real) FROM t;
SELECT sum(1 / i) FROM t WHERE i <> 0 AND i > 1;
SELECT count(*) FROM t WHERE i % 10000 = 9999 AND s > (SELECT 1 / (count(*) * 0) FROM twin);

-- Each partition is aggregated by itself.
CREATE TABLE parts (LIKE twin) PARTITION BY RANGE (a);
CREATE TABLE part1 PARTITION OF parts (PRIMARY KEY (a, b)) FOR VALUES FROM (-1) TO (50)
    USING dyntable WITH (optimize_for = scan);
CREATE TABLE part2 PARTITION OF parts FOR VALUES FROM (50) TO (200) USING heap;
INSERT INTO parts TABLE twin;
SELECT dyntable.flush('part1');
ANALYZE parts;
SET enable_partitionwise_aggregate = on;
SELECT id, c.* FROM queries, compare(query, 'parts') c WHERE id IN (1, 10, 15) ORDER BY id;
RESET enable_partitionwise_aggregate;

CREATE ROLE regress_vectors;
GRANT USAGE ON SCHEMA vector_aggregate TO regress_vectors;
GRANT SELECT (i) ON t TO regress_vectors;
BEGIN;
REVOKE EXECUTE ON FUNCTION int4mul FROM PUBLIC;
SET ROLE regress_vectors;
\set ON_ERROR_ROLLBACK on
SELECT max(i) FROM t;
SELECT max(s) FROM t;
SELECT max(i) FILTER (WHERE s = 1) FROM t;
SELECT max(i * 2) FROM t;
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA vector_aggregate CASCADE;
DROP ROLE regress_vectors;
