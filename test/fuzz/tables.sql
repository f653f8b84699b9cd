-- The tables that the fuzzers take their seeds from, or write to.
-- A single-user server runs this, and ends a transaction at each empty line.
CREATE EXTENSION dyntable_fdw;
CREATE FUNCTION fuzz(name text, seeds text, arguments text) RETURNS int
  AS 'dyntable_fdw' LANGUAGE C STRICT;

-- Every type that a key can have. Inputs store the columns' numbers.
CREATE TYPE mood AS ENUM ('sad', 'glad');

CREATE TABLE all_types (c1 int2, c2 int4, c3 int8, c4 money, c5 date, c6 time, c7 timestamp,
  c8 timestamptz, c9 bool, c10 "char", c11 oid, c12 mood, c13 pg_lsn, c14 xid8, c15 uuid,
  c16 macaddr, c17 macaddr8, c18 text, c19 varchar, c20 bytea, c21 name, c22 bpchar, c23 float4,
  c24 float8, c25 numeric, c26 interval, c27 timetz, c28 inet, c29 cidr);
INSERT INTO all_types
SELECT n, n, n, n, t, t, t, t, n > 0, 'c', 7, 'glad', '1/2', '3', md5(s)::uuid, '1:2:3:4:5:6',
  '0102030405060708', s, s, '\x000102', s, s, x, x, x, n * interval '1 mon 2 days 3 sec', t, a, a
FROM (VALUES
  (0, '', 0, timestamptz '2000-01-01', inet '10.1.2.3/8'),
  (1, E'a\x01b ', 12345.678, '2024-02-29 12:34:56.789+03', '::1'),
  (-300, 'é"\', -0.000012, '0044-03-15 BC', '2001:db8::5/33'),
  (32767, 'text', '-Infinity', '9999-12-31', '0.0.0.0/0')) AS v (n, s, x, t, a);

-- Rows, patches and entries, left in the journal.
CREATE FOREIGN TABLE plain (k int, label text, flag bool, dropped bigint, id uuid, spot point,
  bytes bytea, small smallint OPTIONS (aggregate 'sum'), big bigint OPTIONS (aggregate 'sum'),
  ratio real OPTIONS (aggregate 'sum'), span interval OPTIONS (aggregate 'sum'),
  low text OPTIONS (aggregate 'min'), high float8 OPTIONS (aggregate 'max'),
  opener int OPTIONS (aggregate 'first'), note text OPTIONS (lock 'notes'),
  PRIMARY KEY (k, label)) SERVER dyntable;

CREATE INDEX ON plain (flag DESC, bytes) INCLUDE (spot);
CREATE UNIQUE INDEX ON plain (id);

INSERT INTO plain SELECT g, 'row' || g, g > 1, g, md5(g::text)::uuid, point(g, g),
  repeat('b', 50 * g)::bytea, 10000 * g, g, g, '1 day', 'm', g, NULL, 'note'
FROM generate_series(1, 3) g;

ALTER TABLE plain DROP dropped, ADD added int DEFAULT 5;

INSERT INTO plain (k, label) VALUES (4, '');

UPDATE plain SET big = big + 1, ratio = ratio + 0.5, span = span + '1h';

INSERT INTO plain AS p (k, label, small) VALUES (2, 'row2', 10000)
ON CONFLICT (k, label) DO UPDATE SET small = p.small + excluded.small;

UPDATE plain SET low = least(low, 'a'), high = greatest(high, 9), opener = coalesce(opener, 1);

UPDATE plain SET note = nullif(label, 'row1') WHERE k < 3;

-- Manifests: views, digests, past rules, logs, trims, hunks and dictionaries.
CREATE FOREIGN TABLE sharded (k int PRIMARY KEY, v text) SERVER dyntable;
CREATE FOREIGN TABLE expiring (k int PRIMARY KEY, at timestamptz) SERVER dyntable
  OPTIONS (ttl_column 'at', ttl_after '1 hour');
CREATE FOREIGN TABLE ordered ("$tablet_index" bigint, v text) SERVER dyntable OPTIONS (tablet_count '2');
CREATE FOREIGN TABLE annexed (k int PRIMARY KEY, v text OPTIONS (max_inline_hunk_size '200B'))
  SERVER dyntable OPTIONS (dictionary_compression 'on');

INSERT INTO sharded SELECT g, 'first' FROM generate_series(1, 40) g;
INSERT INTO expiring SELECT g, now() + g * interval '1 hour' FROM generate_series(1, 40) g;
INSERT INTO ordered SELECT g % 2, 'first' FROM generate_series(1, 10) g;
INSERT INTO annexed SELECT g, repeat('{"parcel": ' || g || ', "state": "in transit"}', 1 + g % 8)
FROM generate_series(1, 3000) g;

SELECT dyntable.flush(t) FROM unnest('{sharded, expiring, ordered, annexed}'::regclass[]) t;

UPDATE sharded SET v = 'second' WHERE k % 3 = 0;
UPDATE expiring SET at = now() WHERE k % 3 = 0;

DELETE FROM expiring WHERE k % 2 = 0;

ALTER FOREIGN TABLE expiring OPTIONS (SET ttl_after '2 hours');

SELECT dyntable.flush('sharded'), dyntable.flush('expiring'), dyntable.compact('annexed');

SELECT dyntable.reshard('sharded', jsonb '[[], [10], [30]]');

SELECT dyntable.trim('ordered', 0, 2);

INSERT INTO sharded SELECT g, 'third' FROM generate_series(41, 80) g;
INSERT INTO ordered SELECT g % 2, 'second' FROM generate_series(1, 6) g;

DELETE FROM sharded WHERE k < 4;
INSERT INTO ordered VALUES (1, 'third');

-- Their pages are overwritten.
CREATE FOREIGN TABLE spare_journal (k int PRIMARY KEY, v text) SERVER dyntable;
CREATE FOREIGN TABLE spare_metapage (k int PRIMARY KEY) SERVER dyntable;

INSERT INTO spare_journal VALUES (1, repeat('x', 20000));
INSERT INTO spare_metapage VALUES (1);
