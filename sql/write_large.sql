-- One transaction can spread over many partitions, or hold values far above its buffer.
SET dyntable.write_buffer_size = '256kB';
CREATE TABLE wide (k int NOT NULL, v text) PARTITION BY HASH (k);
DO $$
BEGIN
	FOR i IN 0..39 LOOP
		EXECUTE format('CREATE TABLE wide_%s PARTITION OF wide (PRIMARY KEY (k))
			FOR VALUES WITH (MODULUS 40, REMAINDER %1$s) USING dyntable', i);
	END LOOP;
END $$;
CREATE VIEW wide_chunks AS
	SELECT count(DISTINCT table_name) AS tables, count(DISTINCT min_timestamp) AS timestamps
	FROM dyntable.chunks WHERE table_name::text LIKE 'wide\_%';

-- The last row is a duplicate, and nothing of the load stays.
\set VERBOSITY sqlstate
INSERT INTO wide SELECT g % 8000, md5(g::text) FROM generate_series(0, 8000) g;
\set VERBOSITY default
SELECT count(*) FROM wide;

-- No partition fills the buffer alone, yet all spill, and commit at one timestamp.
BEGIN;
INSERT INTO wide SELECT g, md5(g::text) FROM generate_series(1, 8000) g;
SELECT count(DISTINCT table_name) AS spilled FROM dyntable.chunks
WHERE table_name::text LIKE 'wide\_%' AND pending_xid = pg_current_xact_id()::xid;
COMMIT;
SELECT count(dyntable.flush(relid)) FROM pg_partition_tree('wide') WHERE isleaf;
TABLE wide_chunks;
UPDATE wide SET v = upper(v);
SELECT count(*), count(*) FILTER (WHERE v = upper(md5(k::text))) AS updated FROM wide;

CREATE TABLE tall (k int PRIMARY KEY, v text) USING dyntable;
CREATE FUNCTION megabyte(k int) RETURNS text LANGUAGE sql RETURN repeat(md5(k::text), 32768);
BEGIN;
INSERT INTO tall SELECT g, megabyte(g) FROM generate_series(1, 6) g;
SAVEPOINT s;
UPDATE tall SET v = megabyte(0);
ROLLBACK TO s;
UPDATE tall SET k = -k WHERE k % 2 = 0;
COMMIT;
SELECT k, length(v), v = megabyte(abs(k)) AS intact FROM tall ORDER BY k;
SELECT * FROM dyntable.verify('tall');

DROP VIEW wide_chunks;
DROP TABLE wide, tall;
DROP FUNCTION megabyte;
