-- A search follows the comparison operator, not the bytes of a value or a cast.
CREATE FOREIGN TABLE typed (k text, n numeric, f float8) SERVER dyntable OPTIONS (key 'k, n, f');
INSERT INTO typed VALUES ('Oslo', 2.50, '-0'), ('Oslo', 'NaN', 'NaN');
SELECT dyntable.flush('typed');
SELECT * FROM typed WHERE k = 'Oslo' AND n = 2.5 AND f = 0;
SELECT * FROM typed WHERE k = 'Oslo' AND n = 'NaN' AND f = '-NaN'::float4;
DELETE FROM typed WHERE k = 'Oslo' AND n = 2.5 AND f = 0 RETURNING *;
DROP FOREIGN TABLE typed;

-- NaN is the greatest float, in a key or outside it.
CREATE FOREIGN TABLE typed (k float4, x float8) SERVER dyntable OPTIONS (key 'k');
INSERT INTO typed VALUES (0.1, 4), ('NaN', 'NaN'), ('-Infinity', '-Infinity'), ('Infinity', NULL);
SELECT dyntable.flush('typed');
SELECT count(*) FROM typed WHERE x <> 'NaN';
SELECT k FROM typed WHERE x > 'Infinity';
SELECT k FROM typed WHERE k > 'Infinity';
SELECT min(x), max(x), min(k), max(k) FROM typed;

-- 0.1 is a little greater as a float4 than as a float8.
\set query 'SELECT k FROM typed WHERE k > 0.1::float8 AND k < 1e300::float8'
EXPLAIN (COSTS OFF) :query;
:query;
SELECT k FROM typed WHERE k = 0.1::float8;
DROP FOREIGN TABLE typed;

CREATE FOREIGN TABLE typed (k int2) SERVER dyntable OPTIONS (key 'k');
INSERT INTO typed VALUES (-32768), (0), (32767);
\set query 'SELECT k FROM typed WHERE k > -65536 AND k < 4294967296'
EXPLAIN (COSTS OFF) :query;
:query;
SELECT k FROM typed WHERE k >= 32768 OR k <= -32769 OR k = 65536;

-- Here it is the key that is cast.
\set query 'SELECT k FROM typed WHERE k > 0.5'
EXPLAIN (COSTS OFF) :query;
:query;
DROP FOREIGN TABLE typed;

-- On this night 02:30 does not exist and counts as 03:30, which is after 03:15.
SET timezone = 'America/New_York';
SET datestyle = 'ISO';
CREATE FOREIGN TABLE typed (k timestamp, n int) SERVER dyntable OPTIONS (key 'k, n');
INSERT INTO typed VALUES ('2024-03-10 01:30', 1), ('2024-03-10 02:30', 4), ('2024-03-10 03:15', 2),
  ('2024-03-10 03:30', 3);
\set query 'SELECT * FROM typed WHERE k > timestamptz ''2024-03-10 07:20+00'''
EXPLAIN (COSTS OFF) :query;
:query;
SELECT * FROM typed WHERE k = timestamptz '2024-03-10 07:30+00' ORDER BY n;

-- A cached plan follows the time zone.
PREPARE typed_after AS SELECT n FROM typed WHERE k > timestamptz '2024-03-10 03:20+00';
EXECUTE typed_after;
SET timezone = 'UTC';
EXECUTE typed_after;
DROP FOREIGN TABLE typed;
