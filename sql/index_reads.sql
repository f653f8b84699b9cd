-- Reads through an index see what a scan of the table sees.
CREATE FOREIGN TABLE ir (id int PRIMARY KEY, v int, tags text[], pad text) SERVER dyntable;
INSERT INTO ir SELECT g, g * 37 % 1000, ARRAY['t' || g % 7, 't' || g % 11, NULL], repeat('x', 200) FROM generate_series(1, 3000) g;
INSERT INTO ir VALUES (-1, NULL, NULL), (-2, NULL, '{}'), (-3, NULL, '{{t1,t2},{t2,t1}}');
SELECT dyntable.generate_timestamp() AS unindexed \gset
UPDATE ir SET v = 5000 WHERE v = 1;
CREATE INDEX ir_v ON ir (v);
CREATE INDEX ir_tags ON ir USING gin (tags);
SELECT dyntable.generate_timestamp() AS indexed \gset
UPDATE ir SET v = 5001 WHERE v = 2;
CREATE TABLE ir_heap AS TABLE ir;

CREATE FUNCTION ir_check(query text, OUT same bool, OUT rows int, OUT access text, OUT fell_back bool)
LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
	expected text[];
	actual text[];
BEGIN
	query := format('SELECT ARRAY(SELECT q::text FROM (%s) q)', query);
	EXECUTE replace(query, '@t', 'ir_heap') INTO expected;
	EXECUTE replace(query, '@t', 'ir') INTO actual;
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || replace(query, '@t', 'ir') INTO plan;
	SELECT expected = actual, cardinality(actual), jsonb_path_query_first(plan, '$.**.Access') #>> '{}',
		plan @? '$.**."Index Fallbacks" ? (@ > 0)' INTO same, rows, access, fell_back;
END $$;

-- Arrays: each row once, whatever nulls and repeats there are.
SET dyntable.force_index = ir_tags;
SELECT c, r.* FROM unnest(ARRAY[
	$$tags @> '{t1}'$$, $$tags @> '{t2,t1,t2}'$$, $$'{t1,t10}' <@ tags$$, $$tags @> '{t1,t2,t3}'$$,
	$$tags @> '{t1,NULL}'$$, $$tags @> '{NULL}'$$, $$tags @> (SELECT '{}'::text[])$$, $$tags @> (SELECT NULL::text[])$$,
	$$tags && '{t1,t2,NULL}'$$, $$tags && '{}'$$, $$tags && '{t1}' AND tags && '{t2}'$$]) c,
	ir_check('SELECT id FROM @t WHERE ' || c || ' ORDER BY id') r;

-- Batches and sorts that outgrow work_mem.
SET work_mem = '64kB';
SELECT * FROM ir_check($$SELECT id, pad FROM @t WHERE tags && '{t0,t1,t2,t3,t4,t5,t6}' ORDER BY id$$);
SET dyntable.force_index = ir_v;
SELECT * FROM ir_check('SELECT id, pad FROM @t ORDER BY v DESC, id DESC');
SELECT * FROM ir_check('SELECT sum(id), count(pad) FROM @t WHERE v > 5');
RESET work_mem;

-- The past: the planner passes over an index that is too new, if it knows the time.
SET plan_cache_mode = force_generic_plan;
PREPARE ir_past(bigint) AS
SELECT ARRAY(SELECT id FROM dyntable.as_of(NULL::ir, $1) WHERE v IN (1, 2) ORDER BY v DESC, id DESC);
EXECUTE ir_past(:indexed);
EXECUTE ir_past(:unindexed);
SELECT count(*) FROM dyntable.as_of(NULL::ir, :unindexed) WHERE v = 1;
PREPARE ir_now AS SELECT ARRAY(SELECT id FROM ir WHERE v IN (1, 2, 3) ORDER BY v, id);
EXECUTE ir_now;
SET dyntable.read_timestamp = :indexed;
EXECUTE ir_now;
SET dyntable.read_timestamp = :unindexed;
EXECUTE ir_now;
RESET dyntable.read_timestamp;

-- A cursor sees neither later writes nor their entries.
BEGIN;
INSERT INTO ir VALUES (9000, 3);
DECLARE ir_cursor CURSOR FOR SELECT id, v, length(pad) FROM ir WHERE v BETWEEN 3 AND 4 ORDER BY v, id;
FETCH 2 ir_cursor;
UPDATE ir SET v = v + 1, pad = '' WHERE v BETWEEN 3 AND 4 RETURNING id, v;
DELETE FROM ir WHERE v = 4 RETURNING id;
FETCH ALL ir_cursor;
SELECT count(*) FROM ir WHERE v BETWEEN 3 AND 5;
ROLLBACK;
RESET dyntable.force_index;

-- Under a security barrier, an index reveals no hidden row.
CREATE VIEW ir_visible WITH (security_barrier) AS SELECT id, v FROM ir WHERE id > 2000;
CREATE FUNCTION ir_leak(int) RETURNS bool COST 0.001 LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', $1; RETURN true; END$$;
SET dyntable.force_index = ir_v;
SELECT id FROM ir_visible WHERE v = 7 AND ir_leak(id);
RESET dyntable.force_index;

-- The entries of expired rows stay for a while, so even a covering index asks the table.
CREATE FOREIGN TABLE ir_ttl (id int PRIMARY KEY, v int, ends timestamptz) SERVER dyntable OPTIONS (ttl_column 'ends');
CREATE INDEX ir_ttl_v ON ir_ttl (v);
INSERT INTO ir_ttl VALUES (1, 1, '2000-01-01'), (2, 1, NULL), (3, 1, '2000-01-01');
INSERT INTO ir_ttl VALUES (3, 2, NULL);
SET dyntable.force_index = ir_ttl_v;
SELECT id, v FROM ir_ttl WHERE v > 0 ORDER BY v;
RESET dyntable.force_index;

-- A unique index says nothing of the time before it.
CREATE FOREIGN TABLE ir_unique (id int PRIMARY KEY, v int) SERVER dyntable;
INSERT INTO ir_unique VALUES (1, 1), (2, 1);
SELECT dyntable.generate_timestamp() AS twice \gset
DELETE FROM ir_unique WHERE id = 2;
CREATE UNIQUE INDEX ON ir_unique (v);
PREPARE ir_joined AS SELECT count(*) FROM ir_heap h LEFT JOIN ir_unique u ON u.v = h.id WHERE h.id = 1;
EXECUTE ir_joined;
SET dyntable.read_timestamp = :twice;
EXECUTE ir_joined;
RESET dyntable.read_timestamp;

DROP VIEW ir_visible;
DROP FUNCTION ir_check, ir_leak;
DROP FOREIGN TABLE ir, ir_ttl, ir_unique;
DROP TABLE ir_heap;
