-- EXPLAIN ANALYZE counts searches, and the stores, chunks and blocks read or skipped.
CREATE FOREIGN TABLE counted (k int, v text) SERVER dyntable OPTIONS (key 'k', block_size '4kB');
CREATE FUNCTION work(query text, OUT lookups int, OUT ranges int, OUT stores int, OUT chunks int,
                     OUT chunks_passed int, OUT blocks int, OUT blocks_skipped int)
LANGUAGE plpgsql AS $$
DECLARE
  scan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO scan;
  scan := jsonb_path_query_first(scan, 'strict $.** ? (@."Node Type" == "Foreign Scan")');
  lookups := scan->'Key Lookups';
  ranges := scan->'Key Ranges';
  stores := scan->'Dynamic Stores Read';
  chunks := scan->'Chunks Read';
  chunks_passed := (scan->'Chunks Skipped')::int + (scan->'Chunks Filtered')::int;
  blocks := (scan->'Chunk Blocks Read')::int + (scan->'Chunk Blocks Cached')::int;
  blocks_skipped := scan->'Chunk Blocks Skipped';
END $$;

INSERT INTO counted SELECT g, md5(g::text) FROM generate_series(2, 10000, 2) g;
SELECT lookups, stores, chunks, blocks FROM work('SELECT * FROM counted WHERE k = 2');
SELECT dyntable.flush('counted');

SELECT lookups, ranges, chunks, blocks FROM work('SELECT * FROM counted WHERE k = 5000');
SELECT chunks, chunks_passed, blocks FROM work('SELECT * FROM counted WHERE k = 5001');
SELECT chunks, chunks_passed, blocks FROM work('SELECT * FROM counted WHERE k > 20000');
SELECT lookups, ranges FROM work('SELECT * FROM counted WHERE k IN (2, 4, 2, NULL) OR k > 9990');
SELECT ranges, blocks > 20 AS all_read, blocks_skipped FROM work('SELECT * FROM counted');

-- A LIMIT stops the scan early, in either direction.
SELECT blocks, blocks_skipped > 20 AS rest_skipped FROM work('SELECT * FROM counted ORDER BY k LIMIT 3');
SELECT blocks, blocks_skipped > 20 AS rest_skipped FROM work('SELECT * FROM counted ORDER BY k DESC LIMIT 3');

-- The text format, less the lines that vary.
CREATE FUNCTION work_lines(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  line text;
BEGIN
  FOR line IN EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, BUFFERS OFF, SUMMARY OFF) ' || query LOOP
    CONTINUE WHEN line ~ 'actual|Stores';
    RETURN NEXT regexp_replace(line, '(Chunk Blocks:).*', '\1 ...');
  END LOOP;
END $$;
SELECT work_lines('SELECT v FROM counted WHERE k = 2 OR k > 9990');

DROP FUNCTION work, work_lines;
DROP FOREIGN TABLE counted;
