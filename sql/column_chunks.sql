-- Column chunks give back what a heap table holds, through every kind of change.
CREATE TYPE shade AS ENUM ('light', 'dark');
CREATE TABLE model (
  region text, day date, id bigint,
  small int2, flag bool, shade shade, price numeric(12,2), exact numeric, score float4,
  place float8, note text, code char(4), tag name, bytes bytea, uid uuid, span interval,
  doc jsonb, list int[], rare int, same text);
CREATE TABLE wide (LIKE model, PRIMARY KEY (region, day, id)) USING dyntable
  WITH (optimize_for = 'SCAN', row_index_stride = 64, min_data_ttl = '1 day');
CREATE VIEW differences AS
SELECT count(*) FROM ((SELECT m::text FROM model m EXCEPT ALL SELECT w::text FROM wide w)
  UNION ALL (SELECT w::text FROM wide w EXCEPT ALL SELECT m::text FROM model m)) d;
CREATE PROCEDURE on_both(command text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE replace(command, '@', 'model');
  EXECUTE replace(command, '@', 'wide');
END $$;

CALL on_both($$
  INSERT INTO @ SELECT 'region ' || g / 1000, date '2030-01-01' + g / 100, g * 1000,
    nullif(g % 7, 0), g % 3 = 0, (enum_range(NULL::shade))[g % 3], g * 0.37,
    ('{2.50,2.5,NaN,1e40,-0.000001,Infinity}'::numeric[])[1 + g / 40 % 7], g % 50 / 10.0,
    ('{-0,0,NaN,Infinity,1e-300,55.75222}'::float8[])[1 + g / 90 % 6],
    repeat('é', g % 200), g % 10, 'tag' || g % 5, int4send(g), md5(g::text)::uuid,
    g * interval '1 hour', jsonb_build_object('n', g), ARRAY[g, NULL],
    CASE WHEN g % 500 = 0 THEN -g END, 'always'
  FROM generate_series(1, 3000) g $$);
SELECT dyntable.flush('wide');
TABLE differences;
SELECT format, sum(row_count) FROM dyntable.chunks WHERE table_name = 'wide'::regclass GROUP BY 1;

-- The views show what each column holds, and how.
SELECT column_name, value_count, null_count, left(min_value, 20) AS min, left(max_value, 20) AS max, sum
FROM dyntable.chunk_columns WHERE table_name = 'wide'::regclass
  AND column_name IN ('region', 'id', 'small', 'price', 'exact', 'note', 'doc', 'rare');
SELECT count(small), sum(small), sum(id) AS ids, max(price), sum(price) AS prices FROM model;
SELECT column_name, encoding LIKE '%' || expected || '%' AS has_it, data_bytes < 8 * 3000 AS is_small
FROM dyntable.columns JOIN (VALUES ('same', 'constant'), ('price', 'decimal'), ('score', 'decimal'),
  ('tag', 'dictionary')) v (column_name, expected) USING (column_name)
WHERE table_name = 'wide'::regclass ORDER BY 1;

-- Versions, and their history.
SELECT dyntable.generate_timestamp() AS loaded \gset
CALL on_both('UPDATE @ SET price = -price, note = NULL WHERE id % 7000 = 0');
CALL on_both('DELETE FROM @ WHERE id % 11000 = 0');
SELECT dyntable.compact('wide');
TABLE differences;
SELECT count(*), min(price) FROM dyntable.as_of(NULL::wide, :loaded);
SELECT op, count(*) FROM dyntable.changes(NULL::wide, :loaded, dyntable.generate_timestamp())
GROUP BY 1 ORDER BY 1;
SELECT id, price, code FROM wide WHERE region = 'region 1' AND day = '2030-01-15' AND id = 1400000;
SELECT id, small FROM wide WHERE region = 'region 2' ORDER BY region DESC, day DESC, id DESC LIMIT 3;

-- Changing the option rewrites nothing, and the two formats mix.
SELECT array_agg(chunk_id) AS chunks FROM dyntable.chunks WHERE table_name = 'wide'::regclass \gset
ALTER TABLE wide SET (optimize_for = lookup);
CALL on_both('UPDATE @ SET small = 99 WHERE id % 5000 = 0');
SELECT dyntable.flush('wide');
SELECT format, chunk_id = ANY (:'chunks') AS is_old FROM dyntable.chunks
WHERE table_name = 'wide'::regclass ORDER BY 1;
TABLE differences;
ALTER TABLE wide SET (optimize_for = scan);

-- Nor does a change of columns.
DROP VIEW differences;
CALL on_both('ALTER TABLE @ DROP note, ADD added int DEFAULT 7, ADD note date');
CALL on_both('ALTER TABLE @ RENAME price TO cost');
CREATE VIEW differences AS
SELECT count(*) FROM ((SELECT m::text FROM model m EXCEPT ALL SELECT w::text FROM wide w)
  UNION ALL (SELECT w::text FROM wide w EXCEPT ALL SELECT m::text FROM model m)) d;
SELECT count(*) FROM dyntable.chunks WHERE chunk_id = ANY (:'chunks');
TABLE differences;
CALL on_both('UPDATE @ SET added = NULL WHERE id < 100000');
SELECT dyntable.compact('wide');
TABLE differences;
SELECT count(*) FILTER (WHERE added = 7), count(*) FROM model;
SELECT count(*) FROM wide WHERE added = 7;
SELECT column_name FROM dyntable.columns
WHERE table_name = 'wide'::regclass AND column_name IN ('price', 'cost');

-- Indexes and tablets.
CREATE INDEX wide_uid ON wide (uid);
SELECT dyntable.reshard('wide', 4);
SET dyntable.force_index = wide_uid;
SELECT id, cost FROM wide WHERE uid = md5('1234')::uuid;
RESET dyntable.force_index;
TABLE differences;
SELECT dyntable.compact('wide');
SELECT count(DISTINCT tablet_index) FROM dyntable.chunks WHERE table_name = 'wide'::regclass;
TABLE differences;
SELECT * FROM dyntable.verify('wide');

-- A delta needs the whole row below it, whatever the query reads.
CREATE FOREIGN TABLE tally (k int PRIMARY KEY, a int OPTIONS (aggregate 'sum'),
  b int OPTIONS (aggregate 'max'), label text) SERVER dyntable OPTIONS (optimize_for 'scan');
INSERT INTO tally SELECT g, g, g, 'row ' || g FROM generate_series(1, 100) g;
SELECT dyntable.flush('tally');
UPDATE tally SET a = a + 1000 WHERE k = 5;
SELECT label FROM tally WHERE k = 5;
SELECT k, b FROM tally WHERE a > 500;
SELECT dyntable.flush('tally');
SELECT * FROM tally WHERE a > 500;

-- Expiry reads its column too.
CREATE TABLE leases (k int PRIMARY KEY, ends date, v int) USING dyntable
  WITH (optimize_for = scan, ttl_column = ends);
INSERT INTO leases VALUES (1, '2000-01-01', 1), (2, 'infinity', 2), (3, NULL, 3);
SELECT dyntable.flush('leases');
SELECT v FROM leases ORDER BY k;
SELECT v FROM leases WHERE k = 1;

-- A queue.
CREATE FOREIGN TABLE events ("$row_index" bigint, kind text, amount int) SERVER dyntable
  OPTIONS (optimize_for 'scan', row_index_stride '16');
INSERT INTO events (kind, amount) SELECT 'kind ' || g % 3, g FROM generate_series(0, 499) g;
SELECT dyntable.flush('events');
SELECT dyntable.register_consumer('events', 'reader');
SELECT * FROM dyntable.consume(NULL::events, 'reader', 2);
SELECT dyntable.trim('events', 0, 100);
SELECT dyntable.compact('events');
SELECT format FROM dyntable.chunks WHERE table_name = 'events'::regclass;
SELECT * FROM events WHERE amount IN (50, 300);
SELECT * FROM events WHERE "$row_index" = 499;

DROP VIEW differences;
DROP TABLE model, wide, tally, leases, events;
DROP PROCEDURE on_both;
DROP TYPE shade;
