-- An expression can make the chunks move under a scan on vectors, which then counts no row twice and misses none.
CREATE SCHEMA vector_moved_chunks;
SET search_path = vector_moved_chunks;
CREATE TABLE sorted (k int PRIMARY KEY, v int) USING dyntable WITH (optimize_for = scan, row_index_stride = 100);
CREATE TABLE ordered (k int, v int) USING dyntable WITH (optimize_for = scan, row_index_stride = 100);
INSERT INTO sorted SELECT g, g * 7 FROM generate_series(1, 1000) g;
INSERT INTO ordered TABLE sorted;
SELECT dyntable.flush('sorted'), dyntable.flush('ordered');
ANALYZE sorted, ordered;

-- The second compaction reuses the blocks that the scan was reading.
CREATE FUNCTION rewrite(t regclass) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dyntable.compact(t) FROM generate_series(1, 2);
    RETURN true;
END $$;
CREATE FUNCTION upset(t regclass, k int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN k IN (1, 250, 500) AND nextval('rewrites') <= 5 THEN rewrite(t) ELSE true END;
END $$;
CREATE SEQUENCE rewrites;

CREATE FUNCTION try(t regclass, OUT on_vectors boolean, OUT count bigint, OUT sum bigint) LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT count(*), sum(k + v) FROM %s WHERE upset(%1$L, k)', t);
    plan jsonb;
BEGIN
    PERFORM setval('rewrites', 5);
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    on_vectors := plan @? 'strict $.** ? (@."Strides Batched" > 0)';
    PERFORM setval('rewrites', 1, false);
    EXECUTE query INTO count, sum;
END $$;

SELECT * FROM try('sorted');
SELECT * FROM try('ordered');

-- Rows in memory are merged into the batches.
UPDATE sorted SET v = v + 1 WHERE k % 50 = 0;
SELECT * FROM try('sorted');

SET client_min_messages = warning;
DROP SCHEMA vector_moved_chunks CASCADE;
