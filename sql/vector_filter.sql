-- A scan of column chunks makes tuples only of rows that may pass its filter and its LIMIT.
CREATE SCHEMA vector_filter;
SET search_path = vector_filter;
CREATE TABLE t (k int PRIMARY KEY, i int, price numeric(10, 2), r real, word text, token text)
    USING dyntable WITH (optimize_for = scan, row_index_stride = 100);
INSERT INTO t SELECT g, nullif(g * 7919 % 2000, 1000), (1999 - g) * 0.25, CASE g WHEN 1500 THEN 'NaN' ELSE (g % 97)::real END,
    ('{red,green,blue}'::text[])[1 + g % 3], md5(g::text)
FROM generate_series(0, 1999) g;
SELECT dyntable.flush('t');
ANALYZE t;

-- "made" counts the tuples.
CREATE FUNCTION work(tail text, OUT rows int, OUT agrees boolean, OUT made int, OUT skipped int)
    LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT array_agg(k) FROM (SELECT k FROM t ' || tail || ' OFFSET 0) s';
    scan jsonb;
    got int[];
    wanted int[];
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO scan;
    scan := jsonb_path_query_first(scan, 'strict $.** ? (@."Node Type" == "Foreign Scan")');
    made := (scan -> 'Actual Rows')::int + coalesce((scan -> 'Rows Removed by Filter')::int, 0);
    skipped := scan -> 'Strides Skipped by Vector Filter';
    EXECUTE query INTO got;
    SET LOCAL dyntable.enable_pushdown = off;
    EXECUTE query INTO wanted;
    SET LOCAL dyntable.enable_pushdown = on;
    rows := coalesce(cardinality(got), 0);
    agrees := got IS NOT DISTINCT FROM wanted;
END $$;

CREATE TABLE tails (id serial, tail text) USING heap;
INSERT INTO tails (tail) VALUES
    ('WHERE i = 5 OR i = 1700'), ('WHERE i % 500 = 0 AND word <> ''red'''), ('WHERE token = md5(''77'')'),
    ('WHERE token LIKE ''%abc%'''), ('WHERE price * 4 = i + 1 OR r > 96'), ('WHERE i IS NULL OR i < length(current_schema)'),
    ('WHERE i IN (1, 2) AND length(word) = 4'), ('WHERE i < 50 ORDER BY k DESC'),
    ('ORDER BY price DESC LIMIT 3'), ('ORDER BY i, k LIMIT 3'), ('ORDER BY i DESC, k LIMIT 3'),
    ('ORDER BY r DESC, k LIMIT 2'), ('WHERE length(word) = 5 AND k > 300 ORDER BY price DESC LIMIT 3');
SELECT tail, w.* FROM tails, work(tail) w ORDER BY id;
EXPLAIN (COSTS OFF) SELECT * FROM t ORDER BY i LIMIT 3 OFFSET 2;

-- A row that fails still hides its older versions, and one that passes is hidden by newer ones.
UPDATE t SET i = 2001 - i, price = -price WHERE k % 2 = 0;
SELECT dyntable.flush('t');
DELETE FROM t WHERE k % 5 = 0;
SELECT bool_and(agrees) FROM tails, work(tail);
SELECT dyntable.compact('t');
SELECT bool_and(agrees), sum(skipped) > 0 AS has_skipped FROM tails, work(tail);

-- No error comes from a version that is out of view, and no function of a user's sees one.
UPDATE t SET i = 0 WHERE k = 501;
UPDATE t SET i = 7777 WHERE k = 501;
SELECT dyntable.compact('t');
SELECT k FROM t WHERE 7777 / i = 1 AND 7777 % i = 0;
CREATE FUNCTION spy(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001
    AS $$ BEGIN ASSERT $1 IS DISTINCT FROM 0; RETURN $1 = 7777; END $$;
SELECT k FROM t WHERE spy(i);

-- Values change between rescans.
SELECT x, (SELECT k FROM t WHERE i + 1 = x OR i = 0 - x ORDER BY price LIMIT 1) FROM (VALUES (7778), (NULL), (-7777)) v (x);

-- Or they stay, and so does the compiled filter; but the LIMIT starts over.
SELECT w, low, (SELECT k FROM t WHERE word = w AND k >= low ORDER BY price DESC LIMIT 1)
FROM (VALUES ('red', 0), ('red', 900), ('blue', 900), ('blue', 1200), ('red', 1200)) v (w, low);

-- What an earlier arm guards is not computed when the scan starts.
SET plan_cache_mode = force_generic_plan;
PREPARE guarded(text) AS SELECT k FROM t WHERE $1 = '' OR i = $1::int LIMIT 1;
EXECUTE guarded('');
EXECUTE guarded('7777');
RESET plan_cache_mode;

-- No counter tells whether a row that a policy hides would have matched a pattern.
CREATE TABLE parent (LIKE t) PARTITION BY RANGE (k);
ALTER TABLE parent ATTACH PARTITION t DEFAULT;
ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
CREATE POLICY hidden ON parent USING (spy(k + 1));
CREATE ROLE regress_vector_filter;
GRANT USAGE ON SCHEMA vector_filter TO regress_vector_filter;
GRANT SELECT ON parent TO regress_vector_filter;
CREATE FUNCTION is_filtered_early(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan @? 'strict $.** ? (@."Rows Removed by Vector Filter" + @."Strides Skipped by Vector Filter" > 0)';
END $$;
SELECT is_filtered_early($$SELECT * FROM parent WHERE token LIKE '%abc'$$);
SET ROLE regress_vector_filter;
SELECT is_filtered_early($$SELECT * FROM parent WHERE token LIKE '%abc'$$);
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA vector_filter CASCADE;
DROP ROLE regress_vector_filter;
