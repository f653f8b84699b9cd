-- Long values live in hunk chunks, which compaction and most queries leave alone.
CREATE FUNCTION noise(seed int, size int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT left(string_agg(md5(seed || '-' || g), '' ORDER BY g), size)
        FROM generate_series(0, size / 32) g);
CREATE FOREIGN TABLE files (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum'),
  body text OPTIONS (max_inline_hunk_size '100B'), cover bytea OPTIONS (max_inline_hunk_size '1kB'))
SERVER dyntable OPTIONS (min_data_ttl '0', compression 'none');
CREATE VIEW hunk_chunks AS SELECT chunk_id, reason, data_bytes / 1000 AS kb, round(garbage_ratio::numeric, 1) AS garbage
FROM dyntable.chunks WHERE table_name = 'files'::regclass AND format = 'hunks' ORDER BY chunk_id;
CREATE FUNCTION hunks_read(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN jsonb_path_query_first(plan, 'strict $.**."Hunks Read"');
END $$;

-- Only a value that is longer than the limit moves.
INSERT INTO files VALUES (-1, 0, noise(-1, 100), NULL), (-2, 0, '', '');
SELECT dyntable.flush('files');
SELECT count(*) FROM hunk_chunks;
INSERT INTO files SELECT g, g, noise(g, 10000), CASE WHEN g = 50 THEN noise(0, 2000)::bytea END
FROM generate_series(1, 100) g;
SELECT dyntable.flush('files');
SELECT reason, kb, garbage FROM hunk_chunks;
SELECT chunk_id AS first FROM hunk_chunks \gset
SELECT count(*) FROM files WHERE body = noise(k, 10000);
SELECT cover = noise(0, 2000)::bytea AS cover, body = noise(50, 10000) AS body FROM files WHERE k = 50;

-- A value is read only if the query needs it, and only for the version that counts.
UPDATE files SET body = noise(-k, 10000) WHERE k BETWEEN 1 AND 30;
SELECT dyntable.flush('files');
SELECT query, hunks_read(query) FROM unnest(ARRAY[
  'SELECT k, n FROM files', 'SELECT cover FROM files', 'SELECT body FROM files', 'SELECT * FROM files',
  'SELECT n FROM files WHERE k = 7', 'SELECT body FROM files WHERE k = 7',
  'SELECT body FROM files WHERE k < 41 ORDER BY k DESC']) query;

-- Compaction copies references.
SELECT compacted_bytes AS written FROM dyntable.tables WHERE table_name = 'files'::regclass \gset
SELECT dyntable.compact('files');
SELECT chunk_id = :first AS is_first, reason, kb, garbage FROM hunk_chunks;
SELECT compacted_bytes - :written < 50000 AS wrote_little, hunk_bytes / 1000 AS hunk_kb,
  data_bytes > hunk_bytes AS counted
FROM dyntable.tables WHERE table_name = 'files'::regclass;

-- A hunk chunk is rewritten once it is mostly garbage, and freed with its last reference.
DELETE FROM files WHERE k BETWEEN 61 AND 100;
SELECT dyntable.compact('files');
SELECT chunk_id = :first AS is_first, kb, garbage FROM hunk_chunks;
SELECT uncompressed_bytes / 10000 AS values FROM dyntable.tablets WHERE table_name = 'files'::regclass;
UPDATE files SET body = 'short' WHERE k BETWEEN 1 AND 30;
SELECT dyntable.compact('files');
SELECT kb, garbage FROM hunk_chunks;
SELECT count(*) FROM files WHERE body = noise(k, 10000);

-- Deltas, tablets, column chunks and a copy of the file.
UPDATE files SET n = n + 1000 WHERE k = 40;
SELECT n, body = noise(40, 10000) FROM files WHERE k = 40;
ALTER TABLE files SET (optimize_for = scan);
SELECT dyntable.reshard('files', pivot_keys => '[[45]]');
SELECT dyntable.compact('files');
VACUUM FULL files;
SELECT count(*), max(n) FROM files WHERE body = noise(k, 10000);
SELECT hunks_read('SELECT n FROM files'), count(*) FROM files WHERE body IS NOT NULL;
SELECT * FROM dyntable.verify('files');

-- A drop that is rolled back loses nothing; one that commits frees the hunks.
BEGIN;
ALTER TABLE files DROP body;
SELECT dyntable.compact('files');
ROLLBACK;
SELECT count(*) FROM files WHERE body = noise(k, 10000);
ALTER TABLE files DROP body;
SELECT dyntable.compact('files');
SELECT kb FROM hunk_chunks;

-- Without the option, values return to their rows.
ALTER TABLE files ALTER cover OPTIONS (DROP max_inline_hunk_size);
SELECT dyntable.compact('files');
SELECT count(*) FROM hunk_chunks;
SELECT k FROM files WHERE cover = noise(0, 2000)::bytea;

-- A load that is rolled back leaves none behind.
ALTER TABLE files ALTER cover OPTIONS (max_inline_hunk_size '1kB');
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
INSERT INTO files SELECT g, 0, noise(g, 5000)::bytea FROM generate_series(101, 300) g;
SELECT count(*) > 0 FROM hunk_chunks;
SELECT count(*) FROM files WHERE cover = noise(k, 5000)::bytea;
ROLLBACK;
SELECT dyntable.flush('files');
SELECT count(*) FROM hunk_chunks;

-- Many small hunk chunks are joined.
SELECT count(dyntable.reshard('files', 1));
DO $$
BEGIN
  FOR i IN 1..40 LOOP
    INSERT INTO files VALUES (1000 + i, 0, noise(1000 + i, 5000)::bytea);
    COMMIT;
    PERFORM dyntable.flush('files');
  END LOOP;
END $$;
SELECT dyntable.compact('files');
SELECT count(*) <= 16 FROM hunk_chunks;
SELECT count(*) FROM files WHERE cover = noise(k, 5000)::bytea;

-- A rewrite may fill several chunks.
TRUNCATE files;
INSERT INTO files SELECT g, 0, noise(g, 5000)::bytea FROM generate_series(1, 90) g;
SELECT dyntable.flush('files');
ALTER TABLE files SET (desired_chunk_size = '8kB', optimize_for = lookup);
DELETE FROM files WHERE k % 3 > 0;
SELECT dyntable.compact('files');
SELECT count(*), count(*) FILTER (WHERE cover = noise(k, 5000)::bytea) AS right FROM files;

-- Trimming a queue frees them.
CREATE FOREIGN TABLE mail (body text OPTIONS (max_inline_hunk_size '100')) SERVER dyntable;
INSERT INTO mail SELECT noise(g, 1000) FROM generate_series(1, 20) g;
SELECT dyntable.flush('mail');
SELECT sum(length(body)), (SELECT hunk_bytes > 15000 FROM dyntable.tablet_status('mail')) AS in_hunks FROM mail;
SELECT dyntable.trim('mail', 0, 20);
SELECT dyntable.compact('mail');
SELECT data_bytes FROM dyntable.tablet_status('mail');

DROP VIEW hunk_chunks;
DROP TABLE files, mail;
DROP FUNCTION noise, hunks_read;
