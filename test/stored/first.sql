-- With second.sql, the history of a set of stored tables.  Each set has its own copy of both,
-- so they may grow; test/t/045_stored_format.pl needs what is here to stay.
--
--                            dynamic  writes  stores
-- To make the files            on       on      on
-- To make tables for them      on       off     off
-- To make their heap twins     off      on      off

\if :dynamic
SET default_table_access_method = dyntable;
\endif

CREATE VIEW formats AS
SELECT layout || '_' || codec AS name, optimize_for, codec, stride
FROM (VALUES ('rows', 'lookup'), ('columns', 'scan')) l (layout, optimize_for),
	(VALUES ('none', 16), ('lz4', 128), ('zstd', 4096)) c (codec, stride);

CREATE FUNCTION noise(n int) RETURNS bigint RETURN ('x' || left(md5(n::text), 16))::bit(64)::bigint;

-- A column for each encoding.
CREATE VIEW samples AS
SELECT 'k' || n / 100 AS prefix, n AS id, 7 AS constant,
	CASE WHEN n % 40 = 0 THEN noise(n) ELSE 5 END AS sparse,
	noise(n / 25) AS runs,
	timestamp '2020-01-01' + (n * 1000 + noise(n) % 3) * interval '1 s' AS rising,
	(noise(n) & 7)::smallint AS narrow,
	noise(n) >> 40 AS wide,
	noise((noise(n) & 3)::int) AS few,
	noise(n) % 10000 * 0.01 AS price,
	(noise(n) % 1000 * 0.1)::float8 AS tenths,
	CASE WHEN n % 50 = 0 THEN 'NaN' WHEN n % 9 = 0 THEN 1 / n::real END::real AS fraction,
	CASE n % 60 WHEN 0 THEN 'Infinity' WHEN 1 THEN 1e30 + n END::numeric AS huge,
	(ARRAY['Oslo', 'Lima', 'Київ', NULL])[(noise(n) & 3) + 1] AS city,
	'batch of ' || n / 8 * 4 + n % 2 AS batch,
	left(md5(n::text), 8) AS digits,
	'Quick wizards jump, number ' || n AS note,
	n % 3 = 0 AS flag,
	CASE WHEN n % 30 < 2 THEN md5(n::text)::uuid END AS token,
	CASE WHEN n % 70 = 0 THEN jsonb_build_object('n', n) END AS document,
	CASE WHEN n BETWEEN 100 AND 110 THEN ARRAY[n, NULL] END AS list
FROM generate_series(1, 300) n;

CREATE FUNCTION document(n int) RETURNS text RETURN
	(SELECT string_agg(format('"%s": %s', md5(i::text), n * i % 97), ', ' ORDER BY i)
	FROM generate_series(1, 8) i);

SELECT format('CREATE TABLE %I (LIKE samples, PRIMARY KEY (prefix, id))', name) FROM formats \gexec

-- Every type that a key can have, but enums, whose OIDs are the catalog's.
CREATE TABLE key_rows (a smallint, b int, c date, d bigint, e money, f time, g timestamp,
	h timestamptz, i boolean, j "char", k oid, l pg_lsn, m xid8, n uuid, o macaddr, p macaddr8,
	q text, r varchar, s name, t bytea, u char(4), v real, w float8, x numeric, y interval,
	z timetz, aa inet, ab cidr, value int,
	PRIMARY KEY (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa, ab));
CREATE TABLE key_columns (LIKE key_rows INCLUDING INDEXES);

CREATE TABLE hunk_rows (id int PRIMARY KEY, body text);
CREATE TABLE hunk_columns (id int PRIMARY KEY, body text);
CREATE TABLE packed (id int PRIMARY KEY, body text);
CREATE TABLE sharded (id int PRIMARY KEY, body text);
CREATE TABLE loaded (id int PRIMARY KEY, body text);
CREATE TABLE counters (id int PRIMARY KEY, total bigint, amount numeric, low int, high text,
	earliest int, counts jsonb, seen int);
CREATE TABLE indexed (id int PRIMARY KEY, email text UNIQUE, balance numeric, opened date, tags text[]);
CREATE INDEX indexed_covering ON indexed (opened DESC NULLS LAST) INCLUDE (balance);
CREATE INDEX indexed_partial ON indexed (upper(email) NULLS FIRST) WHERE balance > 20;
CREATE INDEX indexed_elements ON indexed USING gin (tags);
CREATE TABLE expiring (id int PRIMARY KEY, until timestamptz, code int UNIQUE);
CREATE TABLE aging (id int PRIMARY KEY, code int UNIQUE);
CREATE TABLE queue ("$tablet_index" bigint, "$row_index" bigint, "$cumulative_data_weight" bigint, n bigint);

\if :dynamic
-- History stays, and so does the journal, whenever the files are read.
SELECT dyntable.set_options(table_name,
	'{"min_data_ttl": "100 years", "dynamic_store_auto_flush_period": "100 years"}')
FROM dyntable.tables;
SELECT dyntable.set_options(name::regclass,
	jsonb_build_object('optimize_for', optimize_for, 'compression', codec) ||
	CASE optimize_for WHEN 'scan' THEN jsonb_build_object('row_index_stride', stride,
		'bloom_filter_columns', 'wide, price, tenths, digits') ELSE '{}' END)
FROM formats;
ALTER TABLE rows_none SET (block_size = '256B');
ALTER TABLE key_columns SET (optimize_for = scan);
ALTER TABLE hunk_columns SET (optimize_for = scan);
ALTER TABLE packed SET (dictionary_compression = on);
ALTER TABLE hunk_rows ALTER body OPTIONS (max_inline_hunk_size '100B');
ALTER TABLE hunk_columns ALTER body OPTIONS (max_inline_hunk_size '100B');
ALTER TABLE packed ALTER body OPTIONS (max_inline_hunk_size '400B');
ALTER TABLE counters ALTER total OPTIONS (aggregate 'sum'), ALTER amount OPTIONS (aggregate 'sum'),
	ALTER low OPTIONS (aggregate 'min'), ALTER high OPTIONS (aggregate 'max'),
	ALTER earliest OPTIONS (aggregate 'first'), ALTER counts OPTIONS (aggregate 'dict_sum'),
	ALTER seen OPTIONS (lock 'presence');
ALTER TABLE expiring SET (ttl_column = until);
ALTER TABLE aging SET (min_data_versions = 0, max_data_ttl = '100 years');
ALTER TABLE queue SET (tablet_count = 2);

-- It has no twin, since heap refuses the sum.
CREATE TABLE overflowed (id int PRIMARY KEY, total smallint OPTIONS (aggregate 'sum'))
	WITH (min_data_ttl = '0');
\endif

\if :writes
SELECT format('INSERT INTO %I TABLE samples', name) FROM formats \gexec

INSERT INTO key_rows
SELECT n, n * 70000, date '2000-01-01' + n, noise(n), n::numeric::money,
	time '12:00' + n * interval '1 min', timestamp '2000-01-01' + n * interval '1 h',
	timestamptz '2000-01-01 00:00+00' + n * interval '1 h', n > 0, chr(70 + n)::"char", n + 9,
	pg_lsn '1/0' + n, (n + 9)::text::xid8, md5(n::text)::uuid, left(md5(n::text), 12)::macaddr,
	left(md5(n::text), 16)::macaddr8, E'é\x01' || n, n, 'name' || n, '\x000102'::bytea || int4send(n), n,
	(ARRAY['-Infinity', '-1.5', '-0', '0', '2.5', 'Infinity', 'NaN'])[n + 4]::real,
	(ARRAY['NaN', 'Infinity', '1e300', '-0', '0', '-1e-300', '-Infinity'])[n + 4]::float8,
	(ARRAY['-Infinity', '-12345.678', '0.00', '2.50', '1e20', 'Infinity', 'NaN'])[n + 4]::numeric,
	n * interval '1 month 1 day 25 h', format('12:00+0%s', n + 3)::timetz,
	CASE WHEN n < 0 THEN inet '10.1.2.3/12' ELSE inet '::1' END + abs(n),
	CASE WHEN n < 0 THEN cidr '2001:db8::/32' ELSE cidr '10.0.0.0/8' END, n
FROM generate_series(-3, 3) n;
INSERT INTO key_columns TABLE key_rows;

INSERT INTO hunk_rows SELECT n, left(document(n), n * 15) FROM generate_series(1, 20) n;
INSERT INTO hunk_columns TABLE hunk_rows;
INSERT INTO packed SELECT n, repeat(document(n), 1 + n % 2) FROM generate_series(1, 150) n;
INSERT INTO sharded SELECT n, 'row ' || n FROM generate_series(1, 360) n;
INSERT INTO counters SELECT n, n, NULL, 50, 'm', NULL, '{"a": 1}', n FROM generate_series(1, 8) n;
INSERT INTO indexed
SELECT n, nullif('user' || n, 'user7'), n * 1.50, date '2020-01-01' + nullif(n % 9, 0),
	ARRAY['t' || n % 3, 't' || n % 5]
FROM generate_series(1, 40) n;
INSERT INTO expiring
SELECT n, (ARRAY['2001-01-01+00', '2200-01-01+00', NULL])[n % 3 + 1]::timestamptz, -n
FROM generate_series(1, 30) n;
INSERT INTO aging SELECT n, -n FROM generate_series(1, 10) n;
INSERT INTO queue ("$tablet_index", n) SELECT n % 2, n FROM generate_series(0, 39) n;

-- Past the journal, and with a value of two frames.
SET dyntable.write_buffer_size = '64kB';
INSERT INTO loaded SELECT n, repeat('load', CASE n WHEN 15 THEN 270000 ELSE n END)
FROM generate_series(1, 20) n;
RESET dyntable.write_buffer_size;
\endif

\if :stores
INSERT INTO overflowed VALUES (1, 30000);
INSERT INTO overflowed AS o VALUES (1, 30000) ON CONFLICT (id) DO UPDATE SET total = o.total + excluded.total;
SELECT dyntable.flush(table_name) FROM dyntable.tables;
SELECT dyntable.compact(t) FROM unnest('{rows_zstd, columns_zstd, packed, overflowed}'::regclass[]) t;
\endif

-- What a dynamic table does by itself.
CREATE PROCEDURE finish_twins() LANGUAGE sql AS $$
	DELETE FROM expiring WHERE until < '2100-01-01';
	UPDATE queue SET "$row_index" = n / 2, "$cumulative_data_weight" = (n / 2 + 1) * 17;
$$;
\if :dynamic
\else
CALL finish_twins();
\endif
