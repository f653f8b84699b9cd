-- Conditions on a row's place read only their ranges, and change no answer.
CREATE TABLE log (
    "$tablet_index" bigint, "$row_index" bigint, "$timestamp" bigint,
    "$cumulative_data_weight" bigint, n int
) USING dyntable WITH (tablet_count = 3, block_size = 256);
DO $$
BEGIN
    FOR batch IN 0..9 LOOP
        INSERT INTO log ("$tablet_index", n)
        SELECT i % 3, batch * 90 + i FROM generate_series(0, 89) i;
        COMMIT;
        PERFORM dyntable.flush('log') WHERE batch IN (3, 6);
    END LOOP;
END $$;
SELECT dyntable.trim('log', 1, 20);
SELECT "$timestamp" AS fifth FROM log WHERE n = 360 \gset

EXPLAIN (COSTS OFF)
SELECT n FROM log WHERE ("$tablet_index", "$row_index") > (0, 297)
ORDER BY "$tablet_index", "$row_index" LIMIT 4;
SELECT n FROM log WHERE ("$tablet_index", "$row_index") > (0, 297)
ORDER BY "$tablet_index", "$row_index" LIMIT 4;
EXPLAIN (COSTS OFF) SELECT n FROM log WHERE "$tablet_index" = 2 ORDER BY "$row_index" DESC LIMIT 1;
EXPLAIN (COSTS OFF) SELECT n FROM log ORDER BY "$row_index" LIMIT 1;
-- Versions differ in which side of a filter's equality comes first.
CREATE FUNCTION pg_temp.plan(query text) RETURNS SETOF text LANGUAGE plpgsql
	AS $$ BEGIN RETURN QUERY EXECUTE 'EXPLAIN (COSTS OFF) ' || query; END $$;
SELECT * FROM pg_temp.plan(
	'SELECT n FROM (VALUES (0, 5), (2, 7)) v (t, r) JOIN log ON "$tablet_index" = t AND "$row_index" = r')
WHERE plan !~ 'Filter';

-- "wasted" counts the rows that were read and then filtered out.
CREATE FUNCTION probe(condition text, OUT matches int, OUT wasted int, OUT agrees bool)
LANGUAGE plpgsql AS $$
DECLARE
    query text;
    plan json;
    pushed text;
    plain text;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM log WHERE ' || condition INTO plan;
    matches := (plan->0->'Plan'->>'Actual Rows')::numeric;
    wasted := plan->0->'Plan'->>'Rows Removed by Filter';
    agrees := true;
    FOR i IN 0..1 LOOP
        query := format('SELECT array_agg(l) FROM (SELECT * FROM log WHERE %s
            ORDER BY "$tablet_index" %2$s, "$row_index" %2$s) l',
            condition, CASE i WHEN 0 THEN 'ASC' ELSE 'DESC' END);
        EXECUTE query INTO pushed;
        SET LOCAL dyntable.enable_pushdown = off;
        EXECUTE query INTO plain;
        SET LOCAL dyntable.enable_pushdown = on;
        agrees := agrees AND pushed IS NOT DISTINCT FROM plain;
    END LOOP;
END $$;

BEGIN;
INSERT INTO log ("$tablet_index", n) VALUES (1, 1000);
SELECT replace(c, :'fifth', 'T') AS condition, p.* FROM unnest(ARRAY[
    '"$tablet_index" = 1',
    '"$tablet_index" IN (2, 0, 7, NULL)',
    '1 < "$tablet_index"',
    '"$row_index" BETWEEN 10 AND 29',
    '"$row_index" IN (299, 5, 5, 150)',
    '"$row_index" >= 298::smallint',
    '"$row_index" > 9223372036854775807',
    '"$row_index" <= 9223372036854775807',
    '"$row_index" < -1',
    '"$row_index" < ANY (''{2,3}'')',
    '"$row_index" = (SELECT NULL::int)',
    '"$row_index" IS NULL',
    '("$tablet_index", "$row_index") >= (1, 290)',
    '("$tablet_index", "$row_index") BETWEEN (0, 295) AND (1, 24)',
    '("$tablet_index", "$row_index") IN ((0, 1), (1, 1), (2, 299))',
    '("$tablet_index", n) > (2, 890)',
    '"$tablet_index" = 0 AND "$row_index" > 296 OR "$tablet_index" = 2 AND "$row_index" < 2',
    '"$row_index" = 3 OR n = 1000',
    '"$timestamp" = ' || :fifth,
    '"$timestamp" > ' || :fifth,
    '"$timestamp" < ' || :fifth || ' AND "$row_index" >= 110',
    '"$cumulative_data_weight" BETWEEN 25 AND 99'
]) c, probe(c) p;
ROLLBACK;

DROP FUNCTION probe;
DROP TABLE log;
