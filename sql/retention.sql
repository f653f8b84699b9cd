-- Compaction keeps what min_data_ttl, snapshots and readers at a timestamp need.
CREATE FOREIGN TABLE kept (k int PRIMARY KEY, v int) SERVER dyntable;
CREATE VIEW kept_chunks AS
SELECT sum(version_count) AS versions, sum(tombstone_count) AS tombstones
FROM dyntable.chunks WHERE table_name = 'kept'::regclass;

-- An automatic ANALYZE elsewhere in the database can hold the horizon for a moment.
CREATE PROCEDURE kept_compact(wanted int) LANGUAGE plpgsql AS $$
BEGIN
	FOR attempt IN 1..200 LOOP
		PERFORM dyntable.compact('kept');
		EXIT WHEN (SELECT coalesce(versions, 0) FROM kept_chunks) <= wanted;
		COMMIT;
		PERFORM pg_sleep(0.05);
	END LOOP;
END $$;

INSERT INTO kept SELECT g, 0 FROM generate_series(1, 100) g;
SELECT dyntable.generate_timestamp() AS loaded \gset
UPDATE kept SET v = 1;
DELETE FROM kept WHERE k > 60;

-- By default, half an hour of history stays.
SELECT dyntable.compact('kept');
TABLE kept_chunks;
SELECT now() - dyntable.to_timestamptz(retained_timestamp) BETWEEN '30 min' AND '40 min' AS half_an_hour
FROM dyntable.tables WHERE table_name = 'kept'::regclass;

-- An option that may still be rolled back discards nothing.
BEGIN;
ALTER FOREIGN TABLE kept OPTIONS (ADD min_data_ttl '0');
SELECT dyntable.compact('kept');
ROLLBACK;
TABLE kept_chunks;

-- Nor does compaction take a timestamp from under its reader.
ALTER FOREIGN TABLE kept OPTIONS (ADD min_data_ttl '0');
BEGIN;
SET LOCAL dyntable.read_timestamp = :loaded;
SELECT count(*), sum(v) FROM kept;
SELECT dyntable.compact('kept');
SELECT count(*), sum(v) FROM kept;
COMMIT;

-- Then history goes, with the tombstones, and the old timestamp is refused.
CALL kept_compact(60);
TABLE kept_chunks;
SELECT count(*), sum(v) FROM kept;
SELECT retained_timestamp AS retained FROM dyntable.tables WHERE table_name = 'kept'::regclass \gset
\set VERBOSITY sqlstate
SET dyntable.read_timestamp = :loaded;
SELECT count(*) FROM kept;
SELECT * FROM kept WHERE k = 1;
SELECT set_config('dyntable.read_timestamp', (:retained - 1)::text, false) IS NOT NULL AS just_below;
SELECT count(*) FROM kept;
SET dyntable.read_timestamp = :retained;
SELECT count(*) FROM kept;
RESET dyntable.read_timestamp;

-- TRUNCATE ends the history, unless it is rolled back.
BEGIN;
SAVEPOINT s;
TRUNCATE kept;
ROLLBACK TO s;
INSERT INTO kept VALUES (0, 0);
COMMIT;
SET dyntable.read_timestamp = :retained;
SELECT count(*) FROM kept;
RESET dyntable.read_timestamp;
BEGIN;
TRUNCATE kept;
SELECT dyntable.generate_timestamp() AS truncating \gset
COMMIT;
SET dyntable.read_timestamp = :truncating;
SELECT count(*) FROM kept;
RESET dyntable.read_timestamp;

-- Deleting everything gives the file back.
INSERT INTO kept SELECT g, hashint4(g) FROM generate_series(1, 20000) g;
DELETE FROM kept;
CALL kept_compact(0);
SELECT chunk_count, data_bytes, disk_bytes FROM dyntable.tables WHERE table_name = 'kept'::regclass;

DROP PROCEDURE kept_compact;
DROP VIEW kept_chunks;
DROP FOREIGN TABLE kept;
