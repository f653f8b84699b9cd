-- Parallel scans of ordered tables read each row once, and only the ranges asked for.
CREATE TABLE plog ("$tablet_index" bigint, "$row_index" bigint, "$timestamp" bigint, n int)
    USING dyntable WITH (tablet_count = 4, block_size = 256);
DO $$
BEGIN
    FOR batch IN 0..9 LOOP
        INSERT INTO plog ("$tablet_index", n)
        SELECT CASE i % 4 WHEN 2 THEN 0 ELSE i % 4 END, batch * 400 + i FROM generate_series(0, 399) i;
        COMMIT;
        PERFORM dyntable.flush('plog') WHERE batch IN (3, 6);
    END LOOP;
END $$;
SELECT dyntable.trim('plog', 1, 250);
ANALYZE plog;
CREATE TABLE plog_twin USING heap WITH (parallel_workers = 0) AS TABLE plog;
SELECT "$timestamp" AS fifth FROM plog WHERE n = 1600 \gset

CREATE FUNCTION plog_compare(condition text, OUT has_workers boolean, OUT ranges jsonb,
    OUT rows int, OUT agrees boolean) LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT array_agg(n) FROM (SELECT n FROM %s WHERE %s
                   ORDER BY "$tablet_index", "$row_index") s';
    plan jsonb;
    got int[];
    wanted int[];
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || format(query, 'plog', condition) INTO plan;
    has_workers := plan @? 'strict $.**."Workers Launched" ? (@ > 0)';
    ranges := jsonb_path_query_first(plan, 'strict $.**."Key Ranges"');
    EXECUTE format(query, 'plog', condition) INTO got;
    EXECUTE format(query, 'plog_twin', condition) INTO wanted;
    rows := cardinality(got);
    agrees := got IS NOT DISTINCT FROM wanted;
END $$;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET cpu_tuple_cost = 1;
EXPLAIN (COSTS OFF) SELECT n FROM plog WHERE "$row_index" > 100 ORDER BY "$tablet_index", "$row_index";
SELECT c.*, replace(condition, :'fifth', 'fifth') AS condition
FROM unnest(ARRAY[
    'true', 'n % 2 = 0', '"$tablet_index" = 3', '"$tablet_index" IN (0, 3) AND "$row_index" >= 900',
    '"$row_index" < 300 OR "$row_index" > 950', '("$tablet_index", "$row_index") > (1, 500)',
    '"$timestamp" >= ' || :fifth, '"$row_index" > (SELECT 5000)']) condition,
    plog_compare(condition) c;

-- Without a column that needs them, indexes are not worked out.
SET parallel_leader_participation = off;
EXPLAIN (COSTS OFF) SELECT n FROM plog;
CREATE TABLE plog_copy USING heap AS SELECT n FROM plog;
SELECT count(*), count(DISTINCT n), sum(n) = (SELECT sum(n) FROM plog_twin) AS agrees FROM plog_copy;

-- Workers see the transaction's own trim.
BEGIN;
SELECT dyntable.trim('plog', 0, 1500);
DELETE FROM plog_twin WHERE "$tablet_index" = 0 AND "$row_index" < 1500;
SELECT has_workers, rows, agrees FROM plog_compare('true');
ROLLBACK;

DROP TABLE plog, plog_twin, plog_copy;
DROP FUNCTION plog_compare;
