-- Row estimates before and after ANALYZE.
CREATE FUNCTION estimate(query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
  plan json;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
  RETURN plan->0->'Plan'->>'Plan Rows';
END $$;
CREATE FOREIGN TABLE sized (a int, b int, v text) SERVER dyntable OPTIONS (key 'a, b');

-- A new table is expected to grow, until ANALYZE finds it empty.
SELECT estimate('SELECT * FROM sized');
ANALYZE sized;
SELECT estimate('SELECT * FROM sized');

-- The size follows the table without ANALYZE.
INSERT INTO sized SELECT a, b, CASE WHEN b % 4 > 0 THEN 'v' END
FROM generate_series(1, 10) a, generate_series(1, 5000) b;
SELECT estimate('SELECT * FROM sized');
SELECT dyntable.flush('sized');
SELECT estimate('SELECT * FROM sized');
SELECT estimate('SELECT * FROM sized WHERE a = 1 AND b = 1');
SELECT estimate('SELECT * FROM sized WHERE a = 1 AND b IN (1, 2, 3)') <= 3 AS at_most_three;
CREATE TABLE sized_refs AS SELECT 1 AS x, g AS y FROM generate_series(1, 100) g;
ANALYZE sized_refs;
SELECT estimate('SELECT v FROM sized_refs LEFT JOIN sized ON a = x AND b = y');
SELECT estimate('SELECT * FROM sized l JOIN sized r USING (a, b)');

ANALYZE sized;
SELECT reltuples FROM pg_class WHERE oid = 'sized'::regclass;
SELECT n_distinct, correlation FROM pg_stats WHERE tablename = 'sized' AND attname = 'a';
SELECT estimate('SELECT * FROM sized WHERE a = 1') BETWEEN 4500 AND 5500 AS a_tenth,
       estimate('SELECT * FROM sized WHERE a > 5') BETWEEN 23000 AND 27000 AS a_half,
       estimate('SELECT * FROM sized WHERE v IS NULL') BETWEEN 11000 AND 14000 AS a_quarter;

-- ANALYZE sees the transaction's own writes.
BEGIN;
DELETE FROM sized WHERE a > 1;
ANALYZE sized;
SELECT reltuples FROM pg_class WHERE oid = 'sized'::regclass;
COMMIT;
DROP FOREIGN TABLE sized;

-- Large rows make for a smaller sample.
CREATE FOREIGN TABLE sized (k int, v text) SERVER dyntable OPTIONS (key 'k');
INSERT INTO sized SELECT g, repeat('x', 100000) FROM generate_series(1, 40) g;
CREATE SEQUENCE sized_sampled;
CREATE FUNCTION count_sampled(int) RETURNS bigint IMMUTABLE LANGUAGE plpgsql
  AS $$ BEGIN RETURN nextval('public.sized_sampled'); END $$;
CREATE STATISTICS sized_counter ON count_sampled(k) FROM sized;
SET default_statistics_target = 1;
ANALYZE sized;
SELECT reltuples, currval('sized_sampled') < 30 AS sample_is_smaller FROM pg_class WHERE oid = 'sized'::regclass;

DROP FOREIGN TABLE sized;
DROP TABLE sized_refs;
DROP FUNCTION estimate, count_sampled;
DROP SEQUENCE sized_sampled;
