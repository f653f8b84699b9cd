-- The planner chooses an index by cost, and EXPLAIN names it.
CREATE FOREIGN TABLE ip (id int PRIMARY KEY, email text, age int, score int, state text, tags int[], note text) SERVER dyntable;
INSERT INTO ip SELECT g, 'User' || g, CASE WHEN g % 1000 <> 0 THEN g % 2000 END, g * 7 % 10007,
	CASE WHEN g % 2500 = 0 THEN 'new' ELSE 'done' END, ARRAY[g % 3000, g % 3001, g % 3000, -1], 'note'
FROM generate_series(1, 10000) g;
CREATE UNIQUE INDEX ip_email ON ip (email) INCLUDE (score);
CREATE INDEX ip_age ON ip (age);
CREATE INDEX ip_score ON ip (score DESC NULLS LAST);
CREATE INDEX ip_lower ON ip (lower(email));
CREATE INDEX ip_bucket ON ip ((id % 2));
CREATE INDEX ip_new ON ip (score) WHERE state = 'new';
CREATE INDEX ip_tags ON ip USING gin (tags);
SELECT dyntable.flush('ip');
ANALYZE ip;
CREATE TABLE ip_probe AS SELECT * FROM (VALUES (5, 'User7'), (NULL, 'nobody')) v (n, name);
ANALYZE ip_probe;

-- The plan with its work, less what depends on where the rows are; then the result.
CREATE FUNCTION ip_show(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF) ' || query LOOP
		IF line !~ 'Chunk|Dynamic Stores|Sort Method|Buckets' THEN
			RETURN NEXT regexp_replace(line, ' \(actual .*', '');
		END IF;
	END LOOP;
	RETURN QUERY EXECUTE format('SELECT %L || string_agg(q::text, %L) FROM (%s) q', '=> ', ' ', query);
END $$;
\pset format unaligned
\pset tuples_only on

SELECT ip_show($$SELECT id, note FROM ip WHERE email = 'User42'$$);
SELECT ip_show($$SELECT id, score FROM ip WHERE email = ANY ('{User1,User2,nobody}')$$);
SELECT ip_show($$SELECT id FROM ip WHERE email LIKE 'User999%'$$);
SELECT ip_show($$SELECT id, note FROM ip WHERE age = 7 AND id > 5000 ORDER BY id DESC$$);
SELECT ip_show($$SELECT count(note) FROM ip WHERE age IS NULL$$);
SELECT ip_show($$SELECT id, note FROM ip WHERE score < 2 OR score > 10005 ORDER BY score$$);
SELECT ip_show($$SELECT id FROM ip WHERE age = 7 OR email = 'User7' OR id = 1 OR tags @> '{3000}'$$);
SELECT ip_show($$SELECT id FROM ip WHERE lower(email) = 'user42'$$);
SELECT ip_show($$SELECT id FROM ip WHERE state = 'new'$$);
SELECT ip_show($$SELECT id FROM ip WHERE tags @> '{5,-1,4}'$$);
SELECT ip_show($$SELECT id FROM ip WHERE '{4,5}' && tags$$);
SELECT ip_show($$SELECT name, id FROM ip_probe JOIN ip ON email = name$$);
SELECT ip_show($$SELECT count(*) FROM ip_probe JOIN ip ON age = n OR email = name$$);

-- An order, with batches that grow no further than the LIMIT asks.
SELECT ip_show($$SELECT id, note FROM ip ORDER BY score DESC NULLS LAST LIMIT 5$$);
SELECT ip_show($$SELECT id FROM ip ORDER BY age DESC, id DESC LIMIT 2$$);
SELECT ip_show($$SELECT id FROM ip WHERE age > 1997 ORDER BY age NULLS FIRST, id LIMIT 2$$);
SELECT ip_show($$SELECT min(age), max(score) FROM ip$$) ~ 'Sort|Full' AS reads_all GROUP BY 1;
EXPLAIN (COSTS OFF) SELECT id FROM ip ORDER BY age NULLS FIRST LIMIT 2;

-- Most of the table is cheaper to scan. For an expression, its statistics say so.
EXPLAIN (COSTS OFF) SELECT note FROM ip WHERE age > 100;
EXPLAIN (COSTS OFF) SELECT note FROM ip WHERE id % 2 = 0;
EXPLAIN (COSTS OFF) SELECT note FROM ip WHERE id % 2 = 5;
EXPLAIN (COSTS OFF) SELECT note FROM ip WHERE tags @> '{-1}';

-- A unique index lets a join go.
EXPLAIN (COSTS OFF) SELECT n FROM ip_probe LEFT JOIN ip ON email = name;

-- Settings reach cached plans.
PREPARE ip_old AS SELECT count(note) FROM ip WHERE age > 100;
EXECUTE ip_old;
SET dyntable.force_index = ip_age;
EXPLAIN (COSTS OFF) EXECUTE ip_old;
EXECUTE ip_old;
SET dyntable.enable_pushdown = off;
EXPLAIN (COSTS OFF) EXECUTE ip_old;
RESET dyntable.enable_pushdown;
SET dyntable.force_index = ip_new;
EXECUTE ip_old;
SET dyntable.force_index = ip_typo;
EXECUTE ip_old;
SET dyntable.force_index = ip_tags;
SELECT ip_show($$SELECT count(*) FROM ip WHERE tags @> (SELECT '{}'::int[])$$) ~ 'fallbacks=1|=> \(10000\)' AS m GROUP BY 1 HAVING count(*) = 2;
RESET dyntable.force_index;
SET enable_indexscan = off;
EXPLAIN (COSTS OFF) SELECT note FROM ip WHERE age = 7;
RESET enable_indexscan;

PREPARE ip_seven AS SELECT count(note) FROM ip WHERE age = 7;
EXECUTE ip_seven;
DROP INDEX ip_age;
EXPLAIN (COSTS OFF) EXECUTE ip_seven;

DROP FUNCTION ip_show;
DROP FOREIGN TABLE ip;
DROP TABLE ip_probe;
