-- Workers read the past, and leave out expired rows, as their leader does.
CREATE SCHEMA parallel_history;
SET search_path = parallel_history;
CREATE TABLE t (k int PRIMARY KEY, v int, ends timestamptz) USING dyntable WITH (ttl_column = ends);
INSERT INTO t SELECT i, 1, CASE WHEN i > 3000 THEN timestamptz '2000-01-01' END FROM generate_series(1, 4000) i;
SELECT dyntable.create_snapshot('t', 'first') AS first \gset
SELECT clock_timestamp() AS moment \gset
UPDATE t SET v = 2;
SELECT dyntable.flush('t');
UPDATE t SET v = 3;
ANALYZE t;
CREATE TABLE marks (ts bigint) USING heap;
INSERT INTO marks VALUES (:first), (dyntable.generate_timestamp());

CREATE FUNCTION reader() RETURNS int LANGUAGE plpgsql PARALLEL SAFE COST 1000
    AS $$ BEGIN RETURN pg_backend_pid(); END $$;
CREATE FUNCTION summary(source text, OUT count bigint, OUT sum bigint, OUT by_workers boolean)
    LANGUAGE plpgsql AS $$
DECLARE
    pids int[];
BEGIN
    EXECUTE 'SELECT count(*), sum(v), array_agg(DISTINCT pid) FROM (SELECT v, reader() AS pid FROM '
        || source || ' OFFSET 0) s' INTO count, sum, pids;
    by_workers := pg_backend_pid() <> ALL (pids);
END $$;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;

SELECT * FROM summary('t');
SET dyntable.read_timestamp = :'first';
SELECT * FROM summary('t');
SET dyntable.read_timestamp = :'moment';
SELECT * FROM summary('t');
SET dyntable.read_timestamp = 'first';
SELECT * FROM summary('t');
RESET dyntable.read_timestamp;
SET dyntable.enable_dynamic_store_read = off;
SELECT * FROM summary('t');
RESET dyntable.enable_dynamic_store_read;

EXPLAIN (COSTS OFF) SELECT * FROM dyntable.as_of(NULL::t, 'first') WHERE reader() > 0;
SELECT * FROM summary($$dyntable.as_of(NULL::t, 'first')$$);
SELECT * FROM summary(format('dyntable.as_of(NULL::t, %L::timestamptz)', :'moment'));
SELECT * FROM summary('dyntable.as_of(NULL::t, (SELECT min(ts) FROM marks))');
SELECT * FROM summary($$dyntable.as_of(NULL::t, 'missing')$$);

-- A lookup in the past, inside a worker.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT * FROM summary($$(SELECT old.v FROM t JOIN dyntable.as_of(NULL::t, 'first') old ON old.k = t.k + t.v) s$$);
RESET enable_hashjoin;
RESET enable_mergejoin;

-- The time changes between rescans.
SELECT sum, pid <> pg_backend_pid() AS by_workers
FROM marks, LATERAL (SELECT sum(v), min(reader()) AS pid FROM dyntable.as_of(NULL::t, (SELECT ts))) s
ORDER BY ts;

-- One that each outer row gives is read by the leader.
SELECT * FROM summary('marks, dyntable.as_of(NULL::t, ts)');

CREATE TABLE parts (k int, v int) PARTITION BY HASH (k);
CREATE TABLE part0 PARTITION OF parts (PRIMARY KEY (k)) FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING dyntable;
CREATE TABLE part1 PARTITION OF parts (PRIMARY KEY (k)) FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING dyntable;
INSERT INTO parts SELECT k, 1 FROM t;
SELECT dyntable.generate_timestamp() AS loaded \gset
UPDATE parts SET v = 2;
SELECT * FROM summary(format('dyntable.as_of(NULL::parts, %s)', :loaded));

SET client_min_messages = warning;
DROP SCHEMA parallel_history CASCADE;
