-- What each kind of index holds, as rows come, change and go.
CREATE FUNCTION entries(index regclass) RETURNS text
	RETURN (SELECT string_agg(concat_ws(' ', index_key, primary_key, nullif(included, '{}')), E'\n')
		FROM dyntable.read_index(index));

CREATE TABLE indexed (k int PRIMARY KEY, a int, b boolean, s text, tags int[]) USING dyntable;
INSERT INTO indexed VALUES (0, 123, false, 'Ab', '{1,1,1}'), (1, NULL, true, NULL, '{NULL}');
CREATE INDEX covering ON indexed (a) INCLUDE (b);
CREATE INDEX descending ON indexed (s DESC NULLS LAST, a NULLS FIRST);
CREATE INDEX partial ON indexed (lower(s)) WHERE NOT b;
CREATE INDEX unfolding ON indexed USING gin (tags);
INSERT INTO indexed VALUES (2, -5, false, 'A', NULL), (3, NULL, false, 'A', '{{3,2},{NULL,3}}');
CREATE VIEW all_entries AS
	SELECT index_name, entries(index_name) FROM dyntable.indexes
	WHERE table_name = 'indexed'::regclass ORDER BY index_name;
TABLE all_entries;

UPDATE indexed SET b = true, tags = '{1,2,3}' WHERE k = 0;
UPDATE indexed SET a = NULL, k = 7 WHERE k = 2;
INSERT INTO indexed VALUES (1, 9, false, 'z', '{}') ON CONFLICT (k) DO UPDATE
	SET a = excluded.a, b = excluded.b, s = excluded.s, tags = excluded.tags;
DELETE FROM indexed WHERE k = 3;
COPY indexed (k, a) FROM stdin;
8	1
\.
TABLE all_entries;
SELECT * FROM dyntable.verify('indexed');

-- An update writes only the entries that change.
CREATE TEMP TABLE written AS SELECT index_name, entries_written FROM dyntable.indexes;
UPDATE indexed SET tags = '{1,2,4}' WHERE k = 0;
SELECT index_name, i.entries_written - w.entries_written AS written
FROM dyntable.indexes i JOIN written w USING (index_name) ORDER BY 1;

-- Entries roll back with their rows, from memory and from chunks.
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
UPDATE indexed SET a = 456 WHERE k = 0;
SAVEPOINT s;
INSERT INTO indexed SELECT g, g, false, g, ARRAY[g, 0] FROM generate_series(10, 1000) g;
SELECT * FROM dyntable.verify('indexed');
ROLLBACK TO s;
COMMIT;
SELECT dyntable.compact('indexed');
SELECT entries('covering');
SELECT index_name, definition, state, estimated_entry_count, chunk_count, disk_bytes > 0 AS sized
FROM dyntable.indexes WHERE table_name = 'indexed'::regclass ORDER BY 1;

-- Values that a key does not give back as they were written.
CREATE TABLE inexact (k numeric PRIMARY KEY, n numeric UNIQUE) USING dyntable;
INSERT INTO inexact VALUES (1.0, 2.50);
INSERT INTO inexact VALUES (2, 2.5);
UPDATE inexact SET n = 2.500, k = 1.00;
SELECT entries('inexact_n_key');

-- An index knows nothing from before its build.
SELECT dyntable.generate_timestamp() AS before \gset
CREATE INDEX late ON inexact (n DESC);
SELECT dyntable.generate_timestamp() AS after \gset
DELETE FROM inexact;
SET dyntable.read_timestamp = :before;
SELECT entries('inexact_n_key');
SELECT count(*) FROM dyntable.read_index('late');
SET dyntable.read_timestamp = :after;
SELECT entries('late');
RESET dyntable.read_timestamp;

-- verify finds what a function that is not immutable after all has left behind.
CREATE FUNCTION shifted(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE UNIQUE INDEX shifting ON indexed (shifted(k));
CREATE OR REPLACE FUNCTION shifted(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
	AS 'BEGIN RETURN $1 + 1; END';
SELECT problem FROM dyntable.verify('indexed');
REINDEX INDEX shifting;
SELECT problem FROM dyntable.verify('indexed');

-- A build that outgrows its memory.
SET maintenance_work_mem = '1MB';
INSERT INTO inexact SELECT g, g * 7919 % 15013 FROM generate_series(1, 15000) g;
REINDEX TABLE inexact;
SELECT problem FROM dyntable.verify('inexact');
SELECT index_key FROM dyntable.read_index('late') LIMIT 2;

-- Keys with long common prefixes, and entries larger than a block.
CREATE TABLE wide (k int PRIMARY KEY, s text, big text) USING dyntable;
INSERT INTO wide SELECT g, repeat('x', g % 90) || g * 7919 % 101, repeat('y', 20000 * (g % 50 / 49))
FROM generate_series(1, 6000) g;
CREATE INDEX wide_s ON wide (s);
CREATE INDEX ON wide (s) INCLUDE (big);
SELECT problem FROM dyntable.verify('wide');
SELECT array_agg((primary_key->>'k')::int) = ARRAY(SELECT k FROM wide ORDER BY s || '', k) AS is_sorted
FROM dyntable.read_index('wide_s');
RESET maintenance_work_mem;

-- A scan's sort, with memory to merge only two runs at a time.
CREATE INDEX wide_parts ON wide USING gin ((ARRAY[k % 2, 2]));
SET work_mem = '64kB';
SET dyntable.force_index = wide_parts;
SELECT count(*), sum(k) FROM wide WHERE ARRAY[k % 2, 2] && '{0,1,2}';
RESET dyntable.force_index;
RESET work_mem;

INSERT INTO indexed (k, s) VALUES (9, repeat('x', 9000));
SELECT * FROM dyntable.read_index('indexed');

DROP VIEW all_entries;
DROP TABLE indexed, inexact, wide;
DROP FUNCTION entries, shifted;
