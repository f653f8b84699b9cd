-- Values of any type and size read back as written, under each codec.
CREATE SCHEMA value_types;
SET search_path = value_types;

CREATE TYPE pair AS (number int, label text);
CREATE TYPE color AS ENUM ('red', 'green');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- Text that does not compress.
CREATE FUNCTION noise(size int) RETURNS text LANGUAGE sql
RETURN (SELECT left(string_agg(md5(n::text), ''), size) FROM generate_series(0, size / 32) n);

CREATE FUNCTION digest(t text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT count(*) || md5(string_agg(md5(t::text), '''' ORDER BY id)) FROM %I t', t)
  INTO STRICT result;
  RETURN result;
END $$;

-- Copies the heap table "source" into a dynamic table for each codec, and drops it,
-- so that a copy that still pointed into its TOAST table could not be read.
CREATE PROCEDURE copy_source(INOUT expected text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
  columns text;
  codec text;
BEGIN
  SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
  INTO columns FROM pg_attribute WHERE attrelid = to_regclass('source') AND attnum > 0;
  FOREACH codec IN ARRAY '{none,lz4,zstd,zstd:9}'::text[] LOOP
    EXECUTE format('CREATE FOREIGN TABLE %I (%s) SERVER dyntable OPTIONS (key ''id'', compression %L)',
                   codec, columns, codec);
    EXECUTE format('INSERT INTO %I SELECT * FROM source', codec);
  END LOOP;
  expected := digest('source');
  DROP TABLE source;
END $$;

-- Compares each copy before and after its rows move to chunks, and drops it.
CREATE FUNCTION check_copies(expected text)
RETURNS TABLE (codec text, written boolean, flushed boolean, compacted boolean)
LANGUAGE plpgsql AS $$
BEGIN
  FOREACH codec IN ARRAY '{none,lz4,zstd,zstd:9}'::text[] LOOP
    written := digest(codec) = expected;
    PERFORM dyntable.flush(quote_ident(codec)::regclass);
    flushed := digest(codec) = expected;
    PERFORM dyntable.compact(quote_ident(codec)::regclass);
    compacted := digest(codec) = expected;
    RETURN NEXT;
    EXECUTE format('DROP FOREIGN TABLE %I', codec);
  END LOOP;
END $$;

-- Many types. The first column's length puts the others at every alignment, and
-- crosses from short to long varlena headers. One row is all NULL.
CREATE TABLE source USING heap AS
SELECT repeat('p', n) AS padding, n AS id, n % 2 = 0 AS flag, (-n)::"char" AS letter,
       (-n)::smallint AS small, -n AS medium, n * -10000000000 AS big, (-n)::oid AS object,
       (n / 7.0)::real AS single, nullif(n % 3, 0) / 7.0::float8 AS double,
       round(n / 7.0, n) AS exact, n::money AS cash, n::text::char(5) AS padded,
       ('name' || n)::name AS identifier, md5(n::text)::uuid AS uuid,
       decode(repeat('00ff', n), 'hex') AS bytes, n::bit(11)::varbit AS bits,
       date '2000-01-01' - n AS day, n * interval '1 mon 1 day 1 s' AS span,
       timetz '12:00+03' + n * interval '1 s' AS zoned, inet '10.0.0.0/8' + n AS address,
       macaddr '08:00:2b:01:02:03' AS hardware, format('(%s,1)', n)::tid AS tuple,
       point(n, -n) AS point, polygon(n % 9 + 3, circle(point(n, n), 5)) AS shape,
       numrange(n, n + 0.5) AS range, int8multirange(int8range(0, n), int8range(500, 600)) AS ranges,
       json_build_object('n', n) AS json, jsonb_build_object('n', ARRAY[n, n], 's', noise(n)) AS jsonb,
       to_tsvector('simple', 'word ' || n) AS document, to_tsquery('simple', 'word & ' || n) AS query,
       format('%s 2 3', n)::int2vector AS plain_vector, array_fill(n::float8, ARRAY[n % 5, 4]) AS matrix,
       ARRAY['a', NULL, noise(n)] AS strings, (n, noise(n))::pair AS pair,
       ARRAY[(n, NULL)::pair, NULL] AS pairs, 'green'::color AS color, (n + 1)::positive AS positive
FROM generate_series(0, 127) n;
INSERT INTO source (id) VALUES (-1);
CALL copy_source() \gset
-- These work on the datums directly, where an output function might not notice a bad header.
SELECT count(*) FROM lz4
WHERE document @@ query AND plain_vector[0] = id AND (pair).number = id AND jsonb->'n'->>1 = id::text;
SELECT * FROM check_copies(:'expected');

-- TOASTed values: compressed in line, compressed out of line, and out of line as they are.
CREATE TABLE source (id int, body text, raw text, list text[], pair pair) USING heap;
ALTER TABLE source ALTER raw SET STORAGE EXTERNAL;
INSERT INTO source (id, body, raw)
SELECT size, repeat('abc', size), noise(size) FROM unnest('{1, 1000, 5000, 70000, 1100000}'::int[]) size;
UPDATE source SET list = ARRAY[left(raw, 70000), NULL], pair = (id, body) WHERE id <= 70000;
SELECT id, pg_column_compression(body) IS NOT NULL AS compressed FROM source ORDER BY id;
CALL copy_source() \gset
SELECT id, length(body) AS body, length(raw) AS raw FROM zstd ORDER BY id;
SELECT * FROM check_copies(:'expected');

-- The most columns that a table can have, with the key last.
SELECT format('CREATE TABLE source USING heap AS SELECT %s, n AS id FROM generate_series(1, 5) n',
              string_agg(format('nullif((n + %s) %% 7, 0)::%s AS c%s', c,
                                CASE WHEN c % 3 = 0 THEN 'text' ELSE 'smallint' END, c), ', ')) AS create_wide
FROM generate_series(1, 1599) c \gset
:create_wide;
CALL copy_source() \gset
SELECT c1, c800, c1599 FROM zstd WHERE id = 2;
SELECT * FROM check_copies(:'expected');

-- PL/pgSQL hands over arrays and records in their expanded, in-memory form.
CREATE FOREIGN TABLE expanded (id int, list int[], pair pair) SERVER dyntable OPTIONS (key 'id');
DO $$
DECLARE
  list int[] := '{}';
  pair pair;
BEGIN
  FOR n IN 1..3 LOOP
    list[n] := n * n;
    pair.number := n;
    pair.label := repeat('x', n);
    INSERT INTO expanded VALUES (n, list, pair);
  END LOOP;
END $$;
SELECT * FROM expanded ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA value_types CASCADE;
