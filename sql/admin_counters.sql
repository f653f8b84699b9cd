-- Each counter moves with the work that it counts.
CREATE TABLE counted (k int PRIMARY KEY, v text) USING dyntable WITH (compression = none);
CREATE VIEW counters AS
SELECT rows_written, lookups, rows_read, blocks_read, blocks_cached, flushes, compactions,
	round(write_amplification) AS write_amplification, write_stalls, last_error
FROM dyntable.tables WHERE table_name = 'counted'::regclass;
TABLE counters;

INSERT INTO counted SELECT g, repeat('x', 300) FROM generate_series(1, 500) g;
TABLE counters;
SELECT dyntable.flush('counted');
TABLE counters;

-- The second lookup finds its block in the cache.
SELECT k FROM counted WHERE k = 250;
TABLE counters;
SELECT k FROM counted WHERE k = 250;
TABLE counters;

SELECT count(*) FROM counted WHERE k <= 100;
SELECT dyntable.compact('counted');
SELECT rows_read, compactions, write_amplification FROM counters;
VACUUM counted;
SELECT space_amplification BETWEEN 1 AND 2.5 AS is_tight,
	disk_bytes = pg_relation_size('counted$storage') AS is_the_file,
	(t.lookups, t.rows_read, t.rows_written, t.flushed_bytes, t.compacted_bytes) =
	(l.rows_looked_up, l.rows_looked_up + l.rows_scanned, l.rows_written, l.flushed_bytes, l.compacted_bytes) AS tablet_agrees
FROM dyntable.tables t JOIN dyntable.tablets l USING (table_name)
WHERE table_name = 'counted'::regclass;

DROP VIEW counters;
DROP TABLE counted;
