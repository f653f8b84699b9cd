-- A loop over a vector heeds a cancel by its next row, and leaves the session sound.
CREATE SCHEMA vector_cancel;
SET search_path = vector_cancel;
CREATE TABLE t (k int PRIMARY KEY, word text)
    USING dyntable WITH (optimize_for = scan, row_index_stride = 1000);
INSERT INTO t SELECT g, (g % 200)::text FROM generate_series(0, 2999) g;
SELECT dyntable.flush('t');
ANALYZE t;

-- Neither these nor gcd() check for interrupts, so only the loop can.  The 150th call cancels.
CREATE SEQUENCE calls;
CREATE FUNCTION count_call(regclass) RETURNS bigint LANGUAGE internal STABLE AS 'nextval_oid';
CREATE FUNCTION cancel(int) RETURNS boolean LANGUAGE internal STABLE AS 'pg_cancel_backend';
CREATE FUNCTION step(n int) RETURNS int STABLE RETURN
    gcd(1, (count_call(CASE WHEN n >= 0 THEN 'calls'::regclass END) = 150
        AND cancel(pg_backend_pid()))::int);

CREATE FUNCTION interrupt(query text, OUT on_vectors boolean, OUT calls bigint, OUT next_rows bigint)
    LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    PERFORM setval('calls', 1000);
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    on_vectors := plan @? 'strict $.** ? (@."Strides Batched" == 3)';
    PERFORM setval('calls', 1, false);
    BEGIN
        EXECUTE query;
    EXCEPTION WHEN query_canceled THEN
        calls := currval('calls');
    END;
    EXECUTE query;
    GET DIAGNOSTICS next_rows = ROW_COUNT;
END $$;

SELECT query, i.* FROM (VALUES
    ('SELECT sum(step(k)) FROM t'),
    ('SELECT sum(k) FROM t WHERE step(k) > 0'),
    ('SELECT sum(k) FILTER (WHERE step(k) > 0) FROM t'),
    ('SELECT count(*) FROM t GROUP BY step(word::int)'),
    ('SELECT sum(CASE WHEN k > 1500 THEN step(k) END) FROM t'),
    ('SELECT sum(step(word::int)) FROM t'),
    ('SELECT sum(k) FROM t WHERE step(word::int) > 0')) v (query), interrupt(query) i;

-- Nothing of the cancelled scans is in the way.
SELECT dyntable.compact('t');
SELECT count(*), sum(k) FROM t WHERE word <> '0';

SET client_min_messages = warning;
DROP SCHEMA vector_cancel CASCADE;
