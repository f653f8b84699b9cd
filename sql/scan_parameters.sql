-- Search values that are known only at execution.
CREATE FOREIGN TABLE params (k text, v int) SERVER dyntable OPTIONS (key 'k');
INSERT INTO params VALUES ('a', 1), ('ab', 2);
SELECT dyntable.flush('params');
INSERT INTO params VALUES ('b', 3), ('c', 4);

SET plan_cache_mode = force_generic_plan;
PREPARE one(text) AS SELECT * FROM params WHERE k = $1;
EXPLAIN (COSTS OFF) EXECUTE one('a');
EXECUTE one('a');
EXECUTE one('c');
EXECUTE one(NULL);
PREPARE many(text[]) AS SELECT * FROM params WHERE k = ANY ($1) ORDER BY k DESC;
EXPLAIN (COSTS OFF) EXECUTE many('{}');
EXECUTE many('{a,c,NULL,a,x}');
PREPARE pattern(text) AS SELECT * FROM params WHERE k LIKE $1;
EXPLAIN (COSTS OFF) EXECUTE pattern('a%');
EXECUTE pattern('a%');
EXECUTE pattern('%b');

-- The setting reaches cached plans.
SET dyntable.enable_pushdown = off;
EXPLAIN (COSTS OFF) EXECUTE many('{}');
EXECUTE many('{a,c,NULL,a,x}');
RESET dyntable.enable_pushdown;
EXPLAIN (COSTS OFF) EXECUTE many('{}');

-- A stable expression is evaluated for each execution.
PREPARE by_setting AS SELECT * FROM params WHERE k = current_setting('params.key');
SET params.key = 'a';
EXPLAIN (COSTS OFF) EXECUTE by_setting;
EXECUTE by_setting;
SET params.key = 'b';
EXECUTE by_setting;

-- A volatile one is evaluated for each row.
CREATE SEQUENCE params_calls;
\set query 'SELECT * FROM params WHERE k > nextval(''params_calls'')::text'
EXPLAIN (COSTS OFF) :query;
:query;
SELECT currval('params_calls');
DROP SEQUENCE params_calls;

-- So is one that depends on the row.
EXPLAIN (COSTS OFF) SELECT * FROM params WHERE k = v::text;
DROP FOREIGN TABLE params;
