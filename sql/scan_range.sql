-- Conditions on the leading key columns become ranges.
CREATE FOREIGN TABLE ranges (a int, b text, v int) SERVER dyntable OPTIONS (key 'a, b');
INSERT INTO ranges SELECT a, b, a FROM generate_series(1, 3) a, unnest('{ab,b}'::text[]) b;
SELECT dyntable.flush('ranges');
INSERT INTO ranges VALUES (2, 'a', 0), (2, 'a%', 0), (4, 'a', 4);

\set query 'SELECT * FROM ranges WHERE a = 2 AND b > ''a'' AND b <= ''b'''
EXPLAIN (COSTS OFF) :query;
:query;

-- Nothing after a column without an equality can narrow the scan.
\set query 'SELECT * FROM ranges WHERE a >= 2 AND b = ''a'''
EXPLAIN (COSTS OFF) :query;
:query;
EXPLAIN (COSTS OFF) SELECT * FROM ranges WHERE b = 'a';

-- ORs: overlapping, under a shared prefix, partly on the key, and not on the key.
\set query 'SELECT * FROM ranges WHERE a > 3 OR a < 2 OR a BETWEEN 3 AND 9 ORDER BY a DESC, b DESC'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ranges WHERE (b = ''a'' OR b > ''ab'') AND (a = 2 OR a = 4)'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ranges WHERE (a = 2 AND v = 0) OR a > 3'
EXPLAIN (COSTS OFF) :query;
:query;
EXPLAIN (COSTS OFF) SELECT * FROM ranges WHERE a = 1 OR v = 0;

-- Keyset pagination.
\set query 'SELECT * FROM ranges WHERE (a, b) > (2, ''ab'') ORDER BY a, b LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ranges WHERE (a, b) <= (2, ''a%'') ORDER BY a DESC, b DESC LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;
SELECT * FROM ranges WHERE (a, b) > (3, NULL);

-- Prefixes.
\set query 'SELECT * FROM ranges WHERE a = 2 AND b LIKE ''a_'''
EXPLAIN (COSTS OFF) :query;
:query;
SELECT * FROM ranges WHERE a = 2 AND b LIKE 'a\%%';
\set query 'SELECT * FROM ranges WHERE a = 2 AND starts_with(b, ''ab'')'
EXPLAIN (COSTS OFF) :query;
:query;
EXPLAIN (COSTS OFF) SELECT * FROM ranges WHERE a = 2 AND b LIKE '%b';
DROP FOREIGN TABLE ranges;

-- The planner turns comparisons of booleans into bare tests.
CREATE FOREIGN TABLE ranges (done bool, id int) SERVER dyntable OPTIONS (key 'done, id');
INSERT INTO ranges VALUES (true, 1), (false, 2), (true, 3), (false, 4);
\set query 'SELECT * FROM ranges WHERE done = false ORDER BY id DESC'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM ranges WHERE done AND id = 3'
EXPLAIN (COSTS OFF) :query;
:query;
DROP FOREIGN TABLE ranges;

-- A table without a key is read whole.
CREATE FOREIGN TABLE ranges (a int, b text) SERVER dyntable;
INSERT INTO ranges VALUES (2, 'x'), (1, 'y');
SELECT dyntable.flush('ranges');
INSERT INTO ranges VALUES (2, 'x');
\set query 'SELECT * FROM ranges WHERE a > 0 ORDER BY a'
EXPLAIN (COSTS OFF) :query;
:query;
DROP FOREIGN TABLE ranges;
