-- A delta renews its row, whose base compaction must then keep.
CREATE FOREIGN TABLE quota (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum'),
	ends date OPTIONS (aggregate 'max')) SERVER dyntable
	OPTIONS (min_data_ttl '0', max_obsolete_timestamp_ratio '1', merge_rows_on_flush 'on');
CREATE VIEW stored AS SELECT (SELECT array_agg(k || '=' || n ORDER BY k) FROM quota) AS rows,
	array_agg(version_count ORDER BY chunk_id) AS versions FROM dyntable.chunk_status('quota');
INSERT INTO quota SELECT g, 100, '2000-01-01' FROM generate_series(1, 3) g;
INSERT INTO quota AS q VALUES (1, 1, '2200-01-01')
	ON CONFLICT (k) DO UPDATE SET n = q.n + excluded.n, ends = greatest(q.ends, excluded.ends);

-- A flush folds what it has whole.
SELECT dyntable.flush('quota');
TABLE stored;
INSERT INTO quota AS q VALUES (2, 2, '2200-01-01')
	ON CONFLICT (k) DO UPDATE SET n = q.n + excluded.n, ends = greatest(q.ends, excluded.ends);
SELECT dyntable.flush('quota');
ALTER TABLE quota SET (ttl_column = ends);
TABLE stored;
SELECT dyntable.compact('quota');
TABLE stored;

-- A delta for a row that has expired starts from nothing.
INSERT INTO quota AS q VALUES (3, 3, '2200-01-01')
	ON CONFLICT (k) DO UPDATE SET n = q.n + excluded.n, ends = greatest(q.ends, excluded.ends);
TABLE stored;
DROP TABLE quota CASCADE;
