-- Generated predicates, joins and orderings give a heap table's answers, with and
-- without pushdown, for every kind of key and index, and wherever the rows are.
CREATE SCHEMA differential;
SET search_path = differential;
SET timezone = 'America/New_York';
-- Without ICU, another collation that the server does not know to be bytewise.
SELECT coalesce(to_regcollation('"en-x-icu"'), to_regcollation('"C.utf8"')) AS source \gset
CREATE COLLATION english FROM :source;
CREATE TYPE mood AS ENUM ('sad', 'happy');
ALTER TYPE mood ADD VALUE 'ok' BEFORE 'happy';
ALTER TYPE mood ADD VALUE 'grim' BEFORE 'sad';
CREATE DOMAIN small AS int2 CHECK (VALUE > -100);
CREATE DOMAIN word AS varchar(8);

-- Each type's values serve as keys, and as search values for the types of its family.
CREATE TABLE samples (type text, family text, literals text[]);
INSERT INTO samples VALUES
  ('int2', 'integer', '{-32768,-1,0,1,255,256,32767}'),
  ('int4', 'integer', '{-2147483648,-32769,-1,0,255,32768,65536,2147483647}'),
  ('int8', 'integer', '{-9223372036854775808,-2147483649,0,1,4294967296,9223372036854775807}'),
  ('small', 'integer', '{-1,0,1,2,32767}'),
  ('float4', 'float', '{-Infinity,-1.5,-0,1e-45,0.1,16777216,3.4028235e38,Infinity,NaN}'),
  ('float8', 'float', '{-Infinity,-1e300,-1e-300,0,0.1,0.10000000149011612,16777217,1e300,NaN}'),
  ('numeric', 'numeric', '{-Infinity,-10000,-2.50,0,0.00001,2.5,2.501,1e30,NaN}'),
  ('bool', 'bool', '{f,t}'),
  ('mood', 'mood', '{grim,sad,ok,happy}'),
  ('text', 'string', ARRAY['', 'a', 'a ', 'a%', 'ab', E'a\x01', 'B', 'é', repeat('n', 63), repeat('n', 64)]),
  ('text COLLATE english', 'string', '{"",a,A,ab,b,B,é,z}'),
  ('word', 'string', ARRAY['a', 'a  ', 'a_', 'abc', E'a\\', 'b']),
  ('char(3)', 'string', ARRAY['', 'a', E'a\x1f', E'a\x1fb', 'a b', 'a!', 'ab', 'b']),
  ('name', 'string', ARRAY['', 'a', 'ab', 'b', repeat('n', 62), repeat('n', 63), 'o']),
  ('bytea', 'bytea', ARRAY['', '\x00', '\x0000', '\x01', '\x61', '\x61ff', '\x62', '\xff', '\xffff']),
  ('date', 'time', '{-infinity,4714-11-24 BC,1999-12-31,2024-03-10,2024-03-11,2024-11-03,294277-01-01,infinity}'),
  ('timestamp', 'time', '{-infinity,1999-12-31 12:00,2024-03-10,2024-03-10 02:30,2024-03-10 03:15,2024-11-03 01:30,294276-12-31 23:00,infinity}'),
  ('timestamptz', 'time', '{-infinity,4714-11-24 00:00+00 BC,2024-03-10 05:00+00,2024-03-10 07:15+00,2024-03-10 07:30+00,2024-11-03 05:45+00,2024-11-03 06:30+00,294276-12-31 23:59+00,infinity}'),
  ('interval', 'interval', '{-1 mon,-1 sec,0,23:59:59,1 day,30 days,1 year}'),
  ('timetz', 'timetz', '{00:00+12,11:00+00,12:00+01,12:00+00,24:00-12}'),
  ('cidr', 'inet', '{0.0.0.0/0,10.0.0.0/8,10.0.0.0/16,10.1.0.0/16,::/0,::1}'),
  ('uuid', 'uuid', '{00000000-0000-0000-0000-000000000000,80000000-0000-0000-0000-0000000000ff,ffffffff-ffff-ffff-ffff-ffffffffffff}');

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
  RETURN choices[1 + floor(random() * cardinality(choices))];

-- Search values of one type that "key_type" can be compared with.
CREATE FUNCTION search_values(key_type text, n int) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  sample samples;
BEGIN
  SELECT s.* INTO sample FROM samples s JOIN samples k USING (family)
  WHERE k.type = key_type AND NOT (k.type ~ 'english' AND s.type = 'name')  -- their collations conflict
  ORDER BY s.type = key_type AND random() < 0.4 DESC, random() LIMIT 1;
  RETURN ARRAY(SELECT format('%L::%s', CASE WHEN random() > 0.04 THEN pick(VARIADIC sample.literals) END,
                             split_part(sample.type, ' ', 1))
               FROM generate_series(1, n));
END $$;

-- A constant, or the same value known only at execution.
CREATE FUNCTION search_value(key_type text) RETURNS text LANGUAGE sql
  RETURN format(pick('%s', '%s', '(SELECT %s)'), (search_values(key_type, 1))[1]);

CREATE FUNCTION comparison(key_type text, col text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  type text := CASE col WHEN 'b' THEN 'int2' ELSE key_type END;
  family text := (SELECT s.family FROM samples s WHERE s.type = CASE col WHEN 'b' THEN 'int2' ELSE key_type END);
  op text := pick('=', '=', '=', '<', '<=', '>', '>=', '<>');
  dice float8 := random();
BEGIN
  IF family = 'string' AND random() < 0.3 THEN
    col := col || pick(' COLLATE "C"', ' COLLATE english');
  END IF;
  RETURN CASE
    WHEN family = 'string' AND dice < 0.2 THEN
      format(pick('%s LIKE %L', '%s LIKE (SELECT %L)', 'starts_with(%s, %L)'), col,
             pick('', 'a', 'a%', 'a %', 'a_', 'a\%', 'a\_%', 'a\\%', E'a\x1f%', '%b', 'é%',
                  repeat('n', 63) || '%', repeat('n', 64) || '%'))
    WHEN family = 'bytea' AND dice < 0.2 THEN
      format('%s LIKE %L::bytea', col, pick('\x0025', '\x6125', '\x61ff25', '\xff25', '\x5f'))
    WHEN family = 'bool' AND dice < 0.3 THEN
      format(pick('%s', 'NOT %s', '%s IS TRUE', '%s IS NOT TRUE', '%s IS FALSE', '%s IS NOT FALSE',
                  '%s IS UNKNOWN', '%s IS NOT UNKNOWN'), col)
    WHEN dice < 0.5 THEN format('%s %s %s', col, op, search_value(type))
    WHEN dice < 0.65 THEN format('%s %s %s', search_value(type), op, col)
    WHEN dice < 0.9 THEN
      format('%s %s (ARRAY[%s])', col, pick('= ANY', '= ANY', '= ANY', '= ANY', '= ANY', '< ANY', '= ALL'),
             array_to_string(search_values(type, 1 + (random() * 7)::int), ', '))
    WHEN dice < 0.97 THEN format('%s BETWEEN %s AND %s', col, search_value(type), search_value(type))
    ELSE col || pick(' IS NULL', ' IS NOT NULL')
  END;
END $$;

CREATE FUNCTION predicate(key_type text, depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  dice float8 := random();
  op text := pick('<', '<=', '>', '>=');
BEGIN
  RETURN CASE
    WHEN depth > 0 AND dice < 0.45 THEN
      format(pick('(%s OR %s)', '(%s OR %s)', '(%s AND %s)', '(%s AND NOT (%s))'),
             predicate(key_type, depth - 1), predicate(key_type, depth - 1))
    WHEN dice < 0.55 THEN comparison(key_type, pick('a', 'a', 'a', 'b', 'c'))
    WHEN dice < 0.7 THEN format('(%s AND %s)', comparison(key_type, 'a'), comparison(key_type, 'b'))
    WHEN dice < 0.85 THEN
      format('(%s AND %s AND %s)', comparison(key_type, 'c'), comparison(key_type, 'a'), comparison(key_type, 'b'))
    WHEN dice < 0.9 THEN
      format('(a, %s) %s (%s, %s)', pick('b', 'b', 'id'), op, search_value(key_type), search_value('int2'))
    WHEN dice < 0.95 THEN
      format('(%s, %s, %s) %s (a, b, c)', search_value(key_type), search_value('int2'), search_value(key_type), op)
    ELSE format('(%s AND (b, c) %s (%s, %s))', comparison(key_type, 'a'), op, search_value('int2'), search_value(key_type))
  END;
END $$;

-- A query of the table "@" that yields one array.
CREATE FUNCTION query(key_type text) RETURNS text LANGUAGE sql RETURN
  CASE WHEN random() < 0.15 THEN
    format('SELECT array_agg(id ORDER BY id) FROM (VALUES (%s)) o (x) %s @ ON a %s x AND %s',
           array_to_string(search_values(key_type, 3), '), ('), pick('JOIN', 'LEFT JOIN'),
           pick('=', '=', '<', '>='), comparison(key_type, 'b'))
  ELSE
    format('SELECT ARRAY(SELECT id FROM @ WHERE %s ORDER BY %s LIMIT %s)', predicate(key_type, 2),
           pick('id', 'a, b, c', 'a DESC, b DESC, c DESC', 'a, b DESC, c', 'b, c, a', 'c DESC, b DESC, a DESC',
                'a DESC NULLS LAST, b DESC, c DESC NULLS LAST',
                CASE WHEN key_type ~ 'text|char' THEN 'a COLLATE "C", b, c COLLATE "C"' ELSE 'a, b, c' END),
           pick('ALL', 'ALL', '5'))
  END;

CREATE FUNCTION compare(key_type text, queries int, source text DEFAULT 'dynamic', sign text DEFAULT 'Key Cond',
                        OUT wrong int, OUT keyed int, OUT nonempty int)
LANGUAGE plpgsql SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
  query text;
  plan json;
  expected int[];
  pushed int[];
  plain int[];
BEGIN
  SELECT 0, 0, 0 INTO wrong, keyed, nonempty;
  FOR i IN 1..queries LOOP
    query := query(key_type);
    EXECUTE replace(query, '@', 'twin') INTO expected;
    EXECUTE replace(query, '@', source) INTO pushed;
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || replace(query, '@', source) INTO plan;
    SET LOCAL dyntable.enable_pushdown = off;
    EXECUTE replace(query, '@', source) INTO plain;
    SET LOCAL dyntable.enable_pushdown = on;
    IF pushed IS DISTINCT FROM expected OR plain IS DISTINCT FROM expected THEN
      RAISE WARNING 'key %: %: heap %, pushed down %, plain %', key_type, query, expected, pushed, plain;
      wrong := wrong + 1;
    END IF;
    keyed := keyed + (plan::text ~ sign)::int;
    nonempty := nonempty + (expected[1] IS NOT NULL)::int;
  END LOOP;
END $$;

CREATE TABLE outcomes (type text, place text, wrong int, keyed int, nonempty int);
CREATE PROCEDURE run(seed float8, queries int) LANGUAGE plpgsql AS $$
DECLARE
  sample samples;
BEGIN
  PERFORM setseed(seed);
  FOR sample IN SELECT * FROM samples LOOP
    EXECUTE format('CREATE TABLE twin (id serial, c %s, a %1$s, b int2)', sample.type);
    EXECUTE format($ddl$CREATE FOREIGN TABLE dynamic (id int, c %s, a %1$s, b int2)
                        SERVER dyntable OPTIONS (key 'a, b, c', block_size '1kB')$ddl$, sample.type);
    EXECUTE format('INSERT INTO twin (a, b, c) SELECT a::%s, b, c::%1$s
                    FROM unnest($1) a, unnest($2) b, unnest($1) c WHERE random() < 0.7', sample.type)
      USING sample.literals, '{-1,0,255,32767}'::int2[];
    INSERT INTO dynamic SELECT * FROM twin;
    COMMIT;
    INSERT INTO outcomes SELECT sample.type, 'memory', * FROM compare(sample.type, queries);

    PERFORM dyntable.flush('dynamic');
    INSERT INTO outcomes SELECT sample.type, 'chunks', * FROM compare(sample.type, queries);

    -- Committed and uncommitted changes on top of the chunk.
    DELETE FROM twin WHERE id % 5 = 0;
    DELETE FROM dynamic WHERE id % 5 = 0;
    COMMIT;
    UPDATE twin SET b = 1 WHERE b = 0 AND id % 2 = 0;
    UPDATE dynamic SET b = 1 WHERE b = 0 AND id % 2 = 0;
    ANALYZE dynamic;
    INSERT INTO outcomes SELECT sample.type, 'mixed', * FROM compare(sample.type, queries);
    DROP TABLE twin;
    DROP FOREIGN TABLE dynamic;
    COMMIT;
  END LOOP;
END $$;

\set queries 25
CALL run(0.25, :queries);
SELECT type, sum(wrong) AS wrong, sum(keyed) > :queries / 2 AS many_use_the_key,
       sum(nonempty) > :queries AS many_find_rows
FROM outcomes GROUP BY type ORDER BY type;

-- The same through indexes, whose columns may be null and may descend.
CREATE PROCEDURE run_indexed(queries int) LANGUAGE plpgsql AS $$
DECLARE
  sample samples;
  unindexed text;
  direction text;
BEGIN
  FOR sample IN SELECT * FROM samples LOOP
    EXECUTE format('CREATE TABLE twin (id serial, c %s, a %1$s, b int2, payload int)', sample.type);
    EXECUTE format('CREATE FOREIGN TABLE dynamic (id int PRIMARY KEY, c %s, a %1$s, b int2, payload int)
                    SERVER dyntable', sample.type);
    EXECUTE format('INSERT INTO twin (a, b, c) SELECT a::%s, b, c::%1$s
                    FROM unnest($1) a, unnest($2) b, unnest($1[:2] || NULL::text) c WHERE random() < 0.7', sample.type)
      USING sample.literals || NULL::text, '{-1,0,32767,NULL}'::int2[];
    INSERT INTO dynamic SELECT * FROM twin;
    COMMIT;
    unindexed := format('dyntable.as_of(NULL::dynamic, (SELECT %s))', dyntable.generate_timestamp());

    direction := pick('', '', 'DESC', 'DESC', 'NULLS FIRST', 'DESC NULLS LAST');
    EXECUTE format('CREATE %s INDEX by_all ON dynamic (a %s, b %s, c %2$s)',
                   pick('', 'UNIQUE'), direction, pick(direction, direction, 'DESC'));
    CREATE INDEX by_b ON dynamic (b DESC);
    CREATE INDEX by_c ON dynamic (c) WHERE c IS NOT NULL;
    COMMIT;

    SET LOCAL dyntable.force_index = by_all;
    INSERT INTO outcomes SELECT sample.type, 'too new', * FROM compare(sample.type, queries / 2, unindexed, 'Index Cond');

    DELETE FROM twin WHERE id % 5 = 0;
    DELETE FROM dynamic WHERE id % 5 = 0;
    UPDATE twin SET b = 1 WHERE b = 0 AND id % 2 = 0;
    UPDATE dynamic SET b = 1 WHERE b = 0 AND id % 2 = 0;
    INSERT INTO outcomes SELECT sample.type, 'covering', * FROM compare(sample.type, queries, sign => 'Index Cond');
    SET LOCAL enable_indexonlyscan = off;
    INSERT INTO outcomes SELECT sample.type, 'fetching', * FROM compare(sample.type, queries / 2, sign => 'Index Cond');

    -- A dear filter makes every narrowing pay, so that unions are chosen.
    SET LOCAL dyntable.force_index = '';
    SET LOCAL enable_indexscan = off;
    SET LOCAL cpu_tuple_cost = 100;
    INSERT INTO outcomes SELECT sample.type, 'union', * FROM compare(sample.type, queries, sign => 'Index Union');
    DROP TABLE twin;
    DROP FOREIGN TABLE dynamic;
    COMMIT;
  END LOOP;
END $$;

TRUNCATE outcomes;
CALL run_indexed(8);
SELECT place, sum(wrong) AS wrong, sum(keyed) > 15 AS many_use_an_index, sum(nonempty) > 30 AS many_find_rows
FROM outcomes GROUP BY place ORDER BY place;

SET client_min_messages = warning;
DROP SCHEMA differential CASCADE;
