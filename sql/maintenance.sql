-- flush, compact, verify, and the views that show their work.
CREATE FOREIGN TABLE mt (k int PRIMARY KEY, v text) SERVER dyntable;
CREATE VIEW mt_table AS
SELECT kind, state, tablet_count, chunk_count, estimated_row_count AS rows,
	memory_bytes > 0 AS in_memory, journal_bytes > 0 AS in_journal, data_bytes > 0 AS in_chunks,
	disk_bytes >= data_bytes AS on_disk, overlapping_store_count AS overlap, last_error
FROM dyntable.tables WHERE table_name = 'mt'::regclass;
CREATE VIEW mt_chunks AS
SELECT origin, pending_xid IS NOT NULL AS pending, row_count, version_count, tombstone_count,
	min_key, max_key
FROM dyntable.chunks WHERE table_name = 'mt'::regclass ORDER BY chunk_id;

TABLE mt_table;
SELECT dyntable.flush('mt'), dyntable.compact('mt');
SELECT dyntable.generate_timestamp() AS empty \gset
INSERT INTO mt SELECT g, 'a' FROM generate_series(1, 100) g;
SELECT dyntable.generate_timestamp() AS loaded \gset
TABLE mt_table;
SELECT unflushed_timestamp BETWEEN :empty AND :loaded AS at_the_insert
FROM dyntable.tables WHERE table_name = 'mt'::regclass;

SELECT dyntable.flush('mt');
TABLE mt_table;
SELECT unflushed_timestamp > :loaded AS past_the_insert
FROM dyntable.tables WHERE table_name = 'mt'::regclass;

-- Inside a transaction, a flush leaves its writes alone, and outlasts its rollback.
DELETE FROM mt WHERE k BETWEEN 41 AND 50;
BEGIN;
INSERT INTO mt VALUES (1000, 'mine');
SELECT dyntable.flush('mt');
SELECT count(*) FROM mt;
ROLLBACK;
TABLE mt_chunks;
TABLE mt_table;

SELECT dyntable.compact('mt');
TABLE mt_chunks;
SELECT tablet_index, pivot_key, trimmed_row_count, flushed_row_count, rows_written, flushes, compactions
FROM dyntable.tablets WHERE table_name = 'mt'::regclass;

-- A cursor goes on while its stores are flushed, compacted and truncated away.
ALTER FOREIGN TABLE mt OPTIONS (ADD block_size '256B', ADD desired_chunk_size '8kB');
UPDATE mt SET v = repeat(md5(k::text), 10);
BEGIN;
DECLARE up CURSOR FOR SELECT k, length(v) FROM mt ORDER BY k;
DECLARE down CURSOR FOR SELECT k, length(v) FROM mt ORDER BY k DESC;
MOVE 38 up;
MOVE 48 down;
DELETE FROM mt;
SELECT dyntable.flush('mt');
FETCH 1 up;
FETCH 1 down;
SELECT dyntable.compact('mt');
FETCH 3 up;
FETCH 3 down;
MOVE ALL up;
\echo :ROW_COUNT
ROLLBACK;

-- A large transaction writes pending chunks, which a rollback drops.
TRUNCATE mt;
ALTER FOREIGN TABLE mt OPTIONS (DROP desired_chunk_size);
SET dyntable.write_buffer_size = '64kB';
BEGIN;
INSERT INTO mt SELECT g, 'b' FROM generate_series(1, 2000) g;
SELECT DISTINCT origin, pending, min_key FROM mt_chunks;
SELECT table_name, operation, rows_written = (SELECT sum(row_count) FROM mt_chunks) AS counted
FROM dyntable.progress WHERE pid = pg_backend_pid();
ROLLBACK;
SELECT dyntable.flush('mt');
TABLE mt_chunks;
SELECT count(*) FROM dyntable.progress WHERE pid = pg_backend_pid();

-- A commit gives them one timestamp, and nothing goes through memory.
INSERT INTO mt SELECT g, 'b' FROM generate_series(1, 2000) g;
RESET dyntable.write_buffer_size;
SELECT in_memory, in_journal FROM mt_table;
SELECT sum(row_count), count(DISTINCT min_timestamp), min(min_timestamp) = max(max_timestamp) AS same
FROM dyntable.chunks WHERE table_name = 'mt'::regclass;
SELECT * FROM dyntable.verify('mt');

-- Bad input.
SELECT dyntable.flush('mt_table');
SELECT dyntable.compact('pg_class');
SELECT * FROM dyntable.verify(1);

DROP VIEW mt_table, mt_chunks;
DROP FOREIGN TABLE mt;
