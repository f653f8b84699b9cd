-- The chunks of an in-memory table are read from the shared cache.
CREATE TABLE hot (k int PRIMARY KEY, v text) USING dyntable;
CREATE FUNCTION blocks_read(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN plan->0->'Plan'->'Chunk Blocks Read';
END $$;
CREATE VIEW status AS
SELECT is_in_memory, blocks_read('SELECT * FROM hot') > 0 AS reads_the_relation,
  (SELECT count(*) FROM hot WHERE v = repeat(md5(k::text), 3)) AS rows
FROM dyntable.tablet_status('hot');

INSERT INTO hot SELECT g, repeat(md5(g::text), 3) FROM generate_series(1, 10000) g;
SELECT dyntable.compact('hot');
TABLE status;
ALTER TABLE hot SET (in_memory_mode = Compressed);
SELECT dyntable.flush('hot');
TABLE status;
ALTER TABLE hot SET (in_memory_mode = uncompressed);
SELECT dyntable.compact('hot');
TABLE status;
ALTER TABLE hot SET (in_memory_mode = compressed, optimize_for = scan, row_index_stride = 16);
SELECT dyntable.compact('hot');
TABLE status;
ALTER TABLE hot SET (in_memory_mode = none);
TABLE status;

DROP VIEW status;
DROP TABLE hot;
DROP FUNCTION blocks_read;
