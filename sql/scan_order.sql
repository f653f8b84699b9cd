-- Rows come in key order, forward or backward, so many queries need no sort.
CREATE FOREIGN TABLE ordered (a int, b int, v int) SERVER dyntable OPTIONS (key 'a, b');
INSERT INTO ordered SELECT a, b, a + b FROM generate_series(1, 50) a, generate_series(1, 20, 2) b;
SELECT dyntable.flush('ordered');
INSERT INTO ordered SELECT a, b, a + b FROM generate_series(1, 50) a, generate_series(2, 20, 2) b;

\set query 'SELECT * FROM ordered ORDER BY a, b LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ordered ORDER BY a DESC NULLS LAST, b DESC LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;

-- A column that an equality fixes is passed over; one in a list is not.
\set query 'SELECT * FROM ordered WHERE a = 7 ORDER BY b DESC LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ordered WHERE a IN (7, 8) AND b < 3 ORDER BY b, v'
EXPLAIN (COSTS OFF) :query;
:query;

-- Mixed directions use the order of the first column only.
\set query 'SELECT * FROM ordered ORDER BY a, b DESC LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;

-- min and max read one row each. Versions differ in how they label the subplans.
CREATE FUNCTION ordered_scans(query text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN QUERY
    SELECT jsonb_build_array(scan->'Scan Direction', scan->'Key Cond', (scan->'Actual Rows')::numeric::int)
    FROM jsonb_path_query(plan, 'strict $.** ? (@."Node Type" == "Foreign Scan")') scan;
END $$;
SELECT ordered_scans('SELECT min(a), max(a) FROM ordered');
SELECT min(a), max(a) FROM ordered;
SELECT ordered_scans('SELECT max(b) FROM ordered WHERE a = 3');
SELECT max(b) FROM ordered WHERE a = 3;
DROP FUNCTION ordered_scans;
DROP FOREIGN TABLE ordered;

-- Enums are not stored in their declared order.
CREATE TYPE ordered_size AS ENUM ('small', 'large');
ALTER TYPE ordered_size ADD VALUE 'medium' BEFORE 'large';
CREATE FOREIGN TABLE ordered (size ordered_size, n int) SERVER dyntable OPTIONS (key 'size, n');
INSERT INTO ordered VALUES ('large', 1), ('medium', 2), ('medium', 3), ('small', 4);
\set query 'SELECT * FROM ordered WHERE size > ''small'' ORDER BY size, n'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ordered WHERE size = ''medium'' ORDER BY n DESC'
EXPLAIN (COSTS OFF) :query;
:query;
DROP FOREIGN TABLE ordered;
DROP TYPE ordered_size;
