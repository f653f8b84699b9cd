-- Conditions that name whole keys become lookups.
CREATE FOREIGN TABLE lookup (a int, b text, v int) SERVER dyntable OPTIONS (key 'a, b');
INSERT INTO lookup SELECT a, b, a * 10 FROM generate_series(1, 5) a, unnest('{x,y}'::text[]) b;
SELECT dyntable.flush('lookup');
INSERT INTO lookup VALUES (6, 'x', 60), (3, 'z', 31);
DELETE FROM lookup WHERE a = 2 AND b = 'y';

\set query 'SELECT * FROM lookup WHERE b = ''x'' AND 3 = a'
EXPLAIN (COSTS OFF) :query;
:query;

-- Lists are sorted and lose their duplicates and nulls.
\set query 'SELECT * FROM lookup WHERE a IN (6, 2, NULL, 3, 2, 9) AND b IN (''z'', ''y'', ''x'') ORDER BY a, b'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM lookup WHERE a = ANY (''{{1,2},{3,6}}'') AND a = ANY (''{6,2,5}'') AND b = ''x'' AND v > 0 ORDER BY a DESC'
EXPLAIN (COSTS OFF) :query;
:query;

-- A row that several branches of an OR find comes once.
\set query 'SELECT * FROM lookup WHERE (a, b) IN ((5, ''y''), (1, ''x'')) OR (a IN (1, 2) AND b = ''x'') ORDER BY a, b'
EXPLAIN (COSTS OFF) :query;
:query;

-- Values that no key can have.
SELECT * FROM lookup WHERE a = 4294967297 AND b = 'x';
SELECT * FROM lookup WHERE a = ANY ('{4294967297,2}'::int8[]) AND b = 'x';
SELECT * FROM lookup WHERE a = ANY ('{}') AND b = 'x';
SELECT * FROM lookup WHERE a = ANY ((SELECT NULL::int[])::int[]) AND b = 'x';
SELECT * FROM lookup WHERE a = 1 AND b = (SELECT NULL);
SELECT * FROM lookup WHERE a = 1 AND b = repeat('x', 100000);
SELECT * FROM lookup WHERE a = 1 AND b IN (repeat('x', 100000), 'y');
SELECT * FROM lookup WHERE a = 1 AND b > repeat('x', 100000);
SELECT * FROM lookup WHERE a = 1 AND b < repeat('x', 100000) ORDER BY b DESC;
DROP FOREIGN TABLE lookup;

-- A trillion combinations take neither memory nor time.
CREATE FOREIGN TABLE lookup (a int, b int, c int) SERVER dyntable OPTIONS (key 'a, b, c');
INSERT INTO lookup VALUES (0, 1, 1), (1, 1, 1), (1, 1, 10001), (1, 10000, 7), (5000, 0, 1),
  (5000, 5000, 5000), (10000, 10000, 10000), (10001, 1, 1);
SELECT array_agg(g) AS list FROM generate_series(1, 10000) g \gset
SELECT * FROM lookup WHERE a = ANY (:'list') AND b = ANY (:'list') AND c = ANY (:'list') ORDER BY a, b, c;
SELECT * FROM lookup WHERE a = ANY (:'list') AND b = ANY (:'list') AND c > 1 ORDER BY a DESC, b DESC, c DESC;
SELECT * FROM lookup WHERE a < 6000 OR (a = ANY (:'list') AND b = ANY (:'list') AND c = ANY (:'list'))
ORDER BY a DESC, b DESC, c DESC;
DROP FOREIGN TABLE lookup;
