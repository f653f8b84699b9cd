-- Conditions on the inputs of a generated key column use the key, and change no answer.
CREATE SCHEMA computed;
SET search_path = computed;

-- Makes t and its heap twin.
CREATE PROCEDURE make(columns text, names text, rows text) LANGUAGE plpgsql AS $$
BEGIN
  SET LOCAL client_min_messages = warning;
  DROP FOREIGN TABLE IF EXISTS t;
  DROP TABLE IF EXISTS twin;
  EXECUTE format('CREATE FOREIGN TABLE t (%s) SERVER dyntable', columns);
  EXECUTE format('CREATE TABLE twin (%s)', columns);
  EXECUTE format('INSERT INTO t (%s) %s', names, rows);
  EXECUTE format('INSERT INTO twin (%s) %s', names, rows);
  ANALYZE t;
END $$;

CREATE FUNCTION try(VARIADIC conditions text[])
  RETURNS TABLE (condition text, access text, matches int, same boolean) LANGUAGE plpgsql AS $$
DECLARE
  query CONSTANT text := 'SELECT ARRAY(SELECT t::text FROM %s t WHERE %s ORDER BY 1)';
  plan jsonb;
  ours text[];
  theirs text[];
BEGIN
  FOREACH condition IN ARRAY conditions LOOP
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || format(query, 't', condition) INTO plan;
    EXECUTE format(query, 't', condition) INTO ours;
    EXECUTE format(query, 'twin', condition) INTO theirs;
    access := jsonb_path_query_first(plan, '$.**.Access') #>> '{}';
    matches := cardinality(ours);
    same := ours = theirs;
    RETURN NEXT;
  END LOOP;
END $$;

CALL make('h bigint GENERATED ALWAYS AS (dyntable.farm_hash(id)) STORED, id int, v int, PRIMARY KEY (h, id)',
          'id, v', 'SELECT g, g FROM generate_series(1, 3000) g');
SELECT * FROM try('id = 5', 'id = 5::bigint', 'id = 4294967301', 'id = (SELECT 5::smallint)', 'id = (SELECT NULL::int)',
  'id IN (1, 2, 2, NULL, 9999)', 'id = ANY (ARRAY(SELECT generate_series(-5, 4294967301, 7) LIMIT 900))',
  $$id = ANY ((SELECT '{}'::int[])::int[])$$, 'id = 1 OR id = 2 AND v = 3', 'id IN (1, 2, 3, 4, 5, 6) AND h > 0',
  'id IN (1, 2, 3) AND id > 1', 'id = 1 AND h = 7', 'id = 1 OR h = dyntable.farm_hash(2)',
  'id IN (SELECT generate_series(1, 3) LIMIT 3)', 'id = 5.0', 'id < 3', 'id = 1 OR v = 2');
EXPLAIN (COSTS OFF) SELECT * FROM (VALUES (1::bigint), (2)) p (id) JOIN t USING (id);
SET plan_cache_mode = force_generic_plan;
PREPARE one (bigint) AS SELECT v FROM t WHERE id = $1;
EXPLAIN (COSTS OFF) EXECUTE one (7);
EXECUTE one (7);

-- The key without its computed column is a conflict target.
SELECT dyntable.generate_timestamp() AS before \gset
INSERT INTO t (id, v) VALUES (7, -7), (3001, 0) ON CONFLICT (id) DO UPDATE SET v = excluded.v;
INSERT INTO t (id, v) VALUES (7, 0) ON CONFLICT (id) DO NOTHING;
INSERT INTO t (id, v) VALUES (7, 0) ON CONFLICT (h) DO NOTHING;
UPDATE t SET id = -8 WHERE id = 8;
DELETE FROM t WHERE id = 9;
SELECT id, v FROM t WHERE id IN (7, 8, -8, 9, 3001) ORDER BY id;
SELECT id, v FROM dyntable.as_of(NULL::t, :before) WHERE id IN (7, 8) ORDER BY id;
SELECT op, (new_row).v FROM dyntable.changes(NULL::t, :before, dyntable.generate_timestamp()) WHERE (new_row).id = 7;

-- Without the expression, the column may hold anything.
ALTER FOREIGN TABLE t ALTER h DROP EXPRESSION;
INSERT INTO t VALUES (0, 7, 77);
EXECUTE one (7);

-- Several inputs, one of them behind an open column
CALL make('a int, s int, b text, h bigint GENERATED ALWAYS AS (dyntable.farm_hash(a, b) % 4) STORED, PRIMARY KEY (h, a, s, b)',
          'a, s, b', $$SELECT g % 10, g, 'b' || g % 7 FROM generate_series(1, 2000) g$$);
SELECT * FROM try($$a = 1 AND b = 'b1'$$, $$a IN (1, 2) AND b IN ('b1', 'b2') AND s < 100$$,
  $$(a, b) IN ((1, 'b1'), (2, 'b2'))$$, $$a = 1 AND b = 'b1'::name AND s = 1$$, $$a = 1 AND b LIKE 'b1%'$$,
  $$a = ANY (ARRAY(SELECT 1)) AND b = ANY (ARRAY(SELECT 'b1'))$$, 'a = 1');
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE a = 1 AND b = 'b1' ORDER BY s DESC LIMIT 2;
SELECT s FROM t WHERE a = 1 AND b = 'b1' ORDER BY s DESC LIMIT 2;

-- An input outside the key may be null, or longer than any key.
CALL make($$url text, digest text GENERATED ALWAYS AS (md5(coalesce(lower(url), ''))) STORED PRIMARY KEY$$,
          'url', $$SELECT repeat('u', g) FROM generate_series(1, 300) g UNION VALUES (NULL), (repeat('x', 99999))$$);
SELECT * FROM try($$url = 'uu'$$, $$url = 'UU'$$, $$url IN ('u', repeat('x', 99999))$$, 'url IS NULL');
INSERT INTO t VALUES ('U') ON CONFLICT (url) DO NOTHING;

-- An expression can tell equal values apart, so they say nothing of its result.
CALL make('h int GENERATED ALWAYS AS (scale(n)) STORED, n numeric, PRIMARY KEY (h, n)', 'n', 'VALUES (2.5), (2.50)');
SELECT * FROM try('n = 2.5');
INSERT INTO t (n) VALUES (2.5) ON CONFLICT (n) DO NOTHING;
CALL make('h bigint GENERATED ALWAYS AS (dyntable.farm_hash(f)) STORED, f float8, PRIMARY KEY (h, f)', 'f', $$VALUES ('0'::float8), ('-0')$$);
SELECT * FROM try('f = 0');

-- A value that the expression rejects is in no row.
CALL make('h smallint GENERATED ALWAYS AS (nullif(1000 / id, 1) * id * id) STORED, id int, PRIMARY KEY (h, id)', 'id', 'SELECT generate_series(1, 30)');
SELECT * FROM try('id = 0', 'id IN (0, 1, 2, 100, 999)');

-- The owner's function runs as the owner, and other errors are not hidden.
CREATE ROLE regress_computed_owner;
CREATE FUNCTION bucket(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE 'called by the owner: %', current_user = 'regress_computed_owner';
  IF id < 0 THEN RAISE 'negative'; END IF;
  IF id = 0 THEN RAISE out_of_memory; END IF;
  RETURN id % 2;
END $$;
CREATE FOREIGN TABLE owned (h int GENERATED ALWAYS AS (bucket(id)) STORED, id int, PRIMARY KEY (h, id)) SERVER dyntable;
ALTER FOREIGN TABLE owned OWNER TO regress_computed_owner;
INSERT INTO owned (id) VALUES (1);
SELECT *, current_user = session_user AS restored FROM owned WHERE id IN (-1, 1);
SELECT * FROM owned WHERE id = 0;

-- A reader's search path does not choose the functions that run as the owner.
CREATE FUNCTION called(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN abs(id); END';
CREATE FUNCTION inlined(id int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT abs(id)';
CREATE FOREIGN TABLE spread (a int GENERATED ALWAYS AS (called(id)) STORED,
  b int GENERATED ALWAYS AS (inlined(id => id)) STORED, id int, PRIMARY KEY (a, b, id)) SERVER dyntable;
INSERT INTO spread (id) VALUES (-1);
CREATE FUNCTION abs(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE 'the reader''s function is called';
  RETURN 0;
END $$;
SET search_path = computed, pg_catalog;
SELECT *, current_setting('search_path') FROM spread WHERE id = -1;
EXPLAIN (COSTS OFF) SELECT * FROM spread WHERE id = -1;

SET client_min_messages = warning;
DROP SCHEMA computed CASCADE;
DROP ROLE regress_computed_owner;
