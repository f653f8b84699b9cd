-- No function or view shows or changes what the role could not reach by SQL.
CREATE ROLE regress_keeper;
CREATE ROLE regress_viewer;
CREATE ROLE regress_watcher IN ROLE pg_monitor;
CREATE SCHEMA kept AUTHORIZATION regress_keeper;
GRANT USAGE ON SCHEMA kept TO PUBLIC;
GRANT USAGE ON FOREIGN SERVER dyntable TO regress_keeper;
SET search_path = kept;
\set VERBOSITY sqlstate

-- The owner needs no more than that.
SET ROLE regress_keeper;
CREATE TABLE t (secret text PRIMARY KEY, open int) USING dyntable;
INSERT INTO t VALUES ('alpha', 1), ('omega', 2);
SELECT dyntable.flush('t'), dyntable.compact('t'), dyntable.generate_timestamp() > 0 AS ticks;
SELECT * FROM dyntable.verify('t');
SELECT * FROM dyntable.salvage('t');
ANALYZE t;
\set seen 'SELECT (SELECT count(*) FROM dyntable.tables WHERE table_name = ''t''::regclass) AS tables, (SELECT count(*) FROM dyntable.tablet_status(''t'')) AS tablets, count(*) AS chunks, min(min_key) AS min_key, max(max_key) AS max_key FROM dyntable.chunk_status(''t'')'
:seen;
GRANT SELECT (open), INSERT, UPDATE, DELETE, TRUNCATE ON t TO regress_viewer;
SELECT dyntable.generate_timestamp() AS past \gset

-- A column grant shows no key, by any door.
SET ROLE regress_viewer;
:seen;
SELECT attname FROM pg_stats WHERE schemaname = 'kept';
SELECT open FROM t WHERE secret = 'alpha';
SELECT open FROM t ORDER BY secret;
SELECT open FROM "t$storage";
SET dyntable.read_timestamp = :past;
SELECT secret FROM t;
SELECT sum(open) FROM t;
RESET dyntable.read_timestamp;
\set VERBOSITY default
INSERT INTO t VALUES ('alpha', 3);
\set VERBOSITY sqlstate

-- Maintenance takes ownership, and faults a superuser.
SELECT dyntable.flush('t');
SELECT dyntable.compact('t');
SELECT * FROM dyntable.verify('t');
SELECT * FROM dyntable.salvage('t', dry_run => true);
SELECT dyntable.flush('"t$storage"');
SET dyntable.fault_injection = 'commit_before_journal:crash';
TRUNCATE dyntable.clock;

-- Readers and monitors see figures, and no boundary keys: those may be of deleted rows.
SET ROLE regress_keeper;
GRANT SELECT ON t TO regress_viewer;
SET ROLE regress_viewer;
:seen;
SET ROLE regress_watcher;
:seen;
SELECT dyntable.compact('t');
SELECT * FROM t;

RESET ROLE;
DROP OWNED BY regress_keeper, regress_viewer;
DROP ROLE regress_keeper, regress_viewer, regress_watcher;
