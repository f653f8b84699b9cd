-- What compaction keeps, and what dyntable.chunks says beforehand.
CREATE TABLE kept (k int PRIMARY KEY, v int, ends date) USING dyntable
	WITH (max_obsolete_timestamp_ratio = 1, min_data_ttl = '1 h');
CREATE PROCEDURE write_three_times() LANGUAGE plpgsql AS $$
BEGIN
	FOR round IN 1..3 LOOP
		INSERT INTO kept SELECT g, round FROM generate_series(1, 10) g
			ON CONFLICT (k) DO UPDATE SET v = excluded.v, ends = NULL;
		COMMIT;
	END LOOP;
END $$;

-- Digests count in milliseconds.
CREATE FUNCTION after(job text) RETURNS TABLE (reason text, versions bigint, tombstones bigint,
	garbage numeric) LANGUAGE plpgsql AS $$
BEGIN
	IF job <> 'nothing' THEN
		EXECUTE format('SELECT dyntable.%I(''kept'')', job);
	END IF;
	PERFORM pg_sleep(0.003);
	RETURN QUERY SELECT c.reason, version_count, tombstone_count, round(garbage_ratio::numeric, 2)
		FROM dyntable.chunks c WHERE table_name = 'kept'::regclass ORDER BY chunk_id;
END $$;

CALL write_three_times();
SELECT * FROM after('flush');
ALTER TABLE kept SET (min_data_ttl = '0');
SELECT * FROM after('nothing');

-- Versions beyond what readers need.
ALTER TABLE kept SET (min_data_versions = 2);
SELECT * FROM after('nothing');
SELECT * FROM after('compact');
DELETE FROM kept WHERE k > 8;
SELECT * FROM after('compact');
SELECT count(*), min(v) FROM kept;
ALTER TABLE kept SET (min_data_versions = 1, max_data_versions = 3, max_data_ttl = '1 h');
CALL write_three_times();
SELECT * FROM after('compact');
ALTER TABLE kept SET (max_data_ttl = '0');
SELECT * FROM after('compact');
ALTER TABLE kept RESET (max_data_versions, max_data_ttl);

-- Expired rows.
UPDATE kept SET ends = '2000-01-01' WHERE k <= 4;
SELECT * FROM after('compact');
ALTER TABLE kept SET (ttl_column = ends);
SELECT * FROM after('nothing');
SELECT * FROM after('compact');
INSERT INTO kept VALUES (20, 0, '2000-01-01'), (21, 0, NULL);
SELECT * FROM after('flush');
SELECT * FROM after('compact');

-- A flush that merges leaves a tombstone for an expired row while a chunk may have its key.
ALTER TABLE kept SET (merge_rows_on_flush = on);
SELECT dyntable.generate_timestamp() AS before \gset
CALL write_three_times();
UPDATE kept SET ends = '2000-01-01' WHERE k = 10;
SELECT * FROM after('flush');
SELECT array_agg(k ORDER BY k) FROM kept;
SELECT retained_timestamp > :before FROM dyntable.tables WHERE table_name = 'kept'::regclass;

-- With nothing older, it leaves no chunk.
TRUNCATE kept;
INSERT INTO kept VALUES (1, 0, '2000-01-01'), (2, 0, NULL);
DELETE FROM kept;
SELECT * FROM after('flush');

-- A snapshot keeps a row that has expired since.
INSERT INTO kept VALUES (1, 0, NULL);
SELECT FROM dyntable.create_snapshot('kept', 'pin');
ALTER TABLE kept RESET (ttl_column), SET (min_data_versions = 0, max_data_ttl = '0');
SELECT * FROM after('compact');
SELECT (SELECT count(*) FROM kept) AS now,
	(SELECT count(*) FROM dyntable.as_of(NULL::kept, 'pin')) AS then;
SELECT FROM dyntable.drop_snapshot('kept', 'pin');
SELECT * FROM after('compact');

DROP TABLE kept;
DROP ROUTINE write_three_times, after;
