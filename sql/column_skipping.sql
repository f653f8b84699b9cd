-- A scan of column chunks reads only the columns and strides that it needs.
CREATE TABLE t (k int PRIMARY KEY, rising int, token text COLLATE "C", n numeric, f float8,
  sparse int2, at timestamp, word text COLLATE "C") USING dyntable
  WITH (optimize_for = scan, row_index_stride = 100, bloom_filter_columns = 'token, N, f',
        bloom_filter_fpp = 0.0001);
CREATE FUNCTION work(condition text, OUT rows int, OUT read int, OUT by_chunk int, OUT by_stripe int,
                     OUT by_stride int, OUT by_bloom int) LANGUAGE plpgsql AS $$
DECLARE
  scan jsonb;
  plain int;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT k FROM t WHERE ' || condition INTO scan;
  scan := scan->0->'Plan';
  rows := (scan->'Actual Rows')::int;
  read := scan->'Strides Read';
  by_chunk := scan->'Strides Skipped by Chunk Statistics';
  by_stripe := scan->'Strides Skipped by Stripe Statistics';
  by_stride := scan->'Strides Skipped by Stride Statistics';
  by_bloom := scan->'Strides Skipped by Bloom Filter';

  SET LOCAL dyntable.enable_pushdown = off;
  EXECUTE 'SELECT count(*) FROM t WHERE ' || condition INTO plain;
  SET LOCAL dyntable.enable_pushdown = on;
  ASSERT rows = plain, format('%s rows instead of %s', rows, plain);
END $$;

-- Three stripes of 16 strides.
INSERT INTO t SELECT g, g, md5(g::text), CASE g WHEN 777 THEN 2.50 ELSE g * 7919 % 4801 END,
  CASE g WHEN 1000 THEN 'NaN' WHEN 2000 THEN '-0' ELSE (g * 7919 % 4801 - 2400.5)::float8 END,
  CASE WHEN g = 4000 THEN 1 END, timestamp '2030-01-01' + g * interval '1 hour',
  to_char(g, 'FM0000')
FROM generate_series(0, 4799) g;
SELECT dyntable.compact('t');

SELECT condition, w.* FROM unnest(ARRAY[
  'true', 'rising = 250', 'rising > 4799', 'rising >= 4799', '100 > rising', 'rising <= 100',
  'rising BETWEEN 1590 AND 1610', 'rising IN (5, NULL, 4700)', 'rising = ANY (''{}'')',
  'rising < 5000000000', 'rising = 5000000000', 'rising = 5 OR rising = 4700', 'rising + 0 = 5',
  'token = md5(''3333'')', 'token = ''8''', 'n = 2.5', 'f = 0', 'f = ''NaN''', 'f > 1e300',
  'sparse IS NOT NULL', 'sparse IS NULL', 'rising IS NULL',
  'at < date ''2030-01-03''', 'word LIKE ''12%''', 'word > ''4750''',
  'k < 1000 AND rising > 850']) condition, work(condition) w;

-- Values that are known only when the scan starts, and change with each rescan.
SELECT wanted, (SELECT k FROM t WHERE rising = wanted) FROM (VALUES (7), (NULL), (4321), (-1)) v (wanted);

-- One that an earlier clause guards is not computed ahead.
SELECT (SELECT count(*) FROM t WHERE word = v.word AND rising = v.number::int)
FROM (VALUES ('0005', '5'), ('none', 'five')) v (word, number);
SELECT count(*) FROM t WHERE word = 'none' AND rising = (SELECT 1 / count(*) FROM t WHERE k < 0);

-- Other columns stay unread.
CREATE FUNCTION blocks(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN (plan->0->'Plan'->'Chunk Blocks Read')::int + (plan->0->'Plan'->'Chunk Blocks Cached')::int;
END $$;
SELECT blocks('SELECT k, word FROM t') - blocks('SELECT k FROM t') AS one_more_column,
  blocks('SELECT * FROM t') > 2 * blocks('SELECT word FROM t') AS all_cost_more,
  blocks('SELECT * FROM t WHERE k = 9') > 2 * blocks('SELECT word FROM t WHERE k = 9') AS also_by_key;

-- A skipped version still hides the older ones, wherever they are.
UPDATE t SET rising = -1 WHERE k BETWEEN 200 AND 499;
DELETE FROM t WHERE k BETWEEN 500 AND 699;
SELECT count(*) FROM t WHERE rising BETWEEN 150 AND 749;
SELECT dyntable.flush('t');
SELECT count(*) FROM t WHERE rising BETWEEN 150 AND 749;
SELECT count(*) FROM (SELECT FROM t WHERE rising BETWEEN 150 AND 749 ORDER BY k DESC OFFSET 0) s;
SELECT rows FROM work('token = md5(''600'')');
SELECT rows, read FROM work('rising < 0');
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
UPDATE t SET rising = -2 WHERE k >= 1000;
SELECT count(*) FROM t WHERE rising >= 0;
ROLLBACK;

-- And a version that is too new for the reader hides nothing.
SELECT dyntable.generate_timestamp() AS before \gset
UPDATE t SET rising = 0 WHERE k >= 4000;
SELECT dyntable.compact('t');
SELECT count(*) FROM t WHERE rising >= 4000;
SELECT count(*) FROM dyntable.as_of(NULL::t, :before) WHERE rising >= 4000;

-- Rows from before a column was added have its default.
ALTER TABLE t ADD added int DEFAULT 5;
SELECT rows FROM work('added = 5');
SELECT dyntable.compact('t');
SELECT rows FROM work('added = 5');

-- A queue skips too.
DROP TABLE t;
CREATE FOREIGN TABLE t (k int) SERVER dyntable OPTIONS (optimize_for 'scan', row_index_stride '100');
INSERT INTO t SELECT generate_series(0, 999);
SELECT dyntable.compact('t');
SELECT * FROM work('k BETWEEN 490 AND 510');

DROP TABLE t;
DROP FUNCTION work, blocks;
