-- The inner side of a nested loop searches the key for each outer row.
CREATE FOREIGN TABLE inner_rows (a int, b int, v int) SERVER dyntable OPTIONS (key 'a, b');
INSERT INTO inner_rows SELECT a, b, a * 1000 + b FROM generate_series(1, 100) a, generate_series(1, 100) b;
SELECT dyntable.flush('inner_rows');
UPDATE inner_rows SET v = -v WHERE a = 2;
CREATE TABLE outer_rows (x int8, y int);
INSERT INTO outer_rows VALUES (1, 1), (2, 99), (NULL, 1), (4294967297, 1);
CREATE TABLE other_rows AS SELECT 7 AS z UNION ALL SELECT 8;
ANALYZE outer_rows, other_rows;
SET enable_memoize = off;

\set query 'SELECT * FROM outer_rows JOIN inner_rows ON a = x AND b = y'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM outer_rows LEFT JOIN inner_rows ON a = x AND b BETWEEN y AND y + 1 AND v <> 1002'
EXPLAIN (COSTS OFF) :query;
:query;

-- Each key column from a different relation.
\set query 'SELECT * FROM (outer_rows CROSS JOIN other_rows) LEFT JOIN inner_rows ON a = x AND b = z WHERE x < 3'
EXPLAIN (COSTS OFF) :query;
:query;

-- Rescans, also of a scan that was left unfinished.
\set query 'SELECT * FROM outer_rows, LATERAL (SELECT b, v FROM inner_rows WHERE a = x AND b <= y ORDER BY b DESC LIMIT 2) last'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT x, (SELECT sum(v) FROM inner_rows WHERE a = x AND b IN (y, 2)) FROM outer_rows'
EXPLAIN (COSTS OFF) :query;
:query;

-- A lateral reference in the scan's own output.
SELECT * FROM other_rows LEFT JOIN LATERAL
  (SELECT coalesce(z, 0) AS seen, v FROM outer_rows LEFT JOIN
     (SELECT *, z AS carried FROM inner_rows) i ON a = x AND b = y WHERE carried = 7) s ON true
ORDER BY z, v;

-- The planner knows that the key is unique, and that a part of it is not.
EXPLAIN (COSTS OFF) SELECT x FROM outer_rows LEFT JOIN inner_rows ON a = x AND b = y;
SELECT count(*) FROM outer_rows LEFT JOIN inner_rows ON a = x;

-- Nor is it unique across an inheritance tree.
CREATE TABLE inner_child () INHERITS (inner_rows);
INSERT INTO inner_child VALUES (1, 1, 0);
SELECT count(*) FROM outer_rows LEFT JOIN inner_rows ON a = x AND b = y;
DROP TABLE inner_child;

-- Two tables merge on their keys without a sort.
SET enable_hashjoin = off;
SET enable_nestloop = off;
\set query 'SELECT count(*) FROM inner_rows l JOIN inner_rows r ON l.a = r.a WHERE l.a < 3 AND r.a < 4'
EXPLAIN (COSTS OFF) :query;
:query;

DROP FOREIGN TABLE inner_rows;
DROP TABLE outer_rows, other_rows;
