-- changes lists one row for each key that each commit in a range wrote.
CREATE FOREIGN TABLE ch (k int PRIMARY KEY, v text, secret int) SERVER dyntable OPTIONS (block_size '1kB');
INSERT INTO ch SELECT g, 'v' || g FROM generate_series(1, 3000) g;
SELECT dyntable.flush('ch');
SELECT dyntable.generate_timestamp() AS t0 \gset
BEGIN;
UPDATE ch SET v = 'first' WHERE k = 1;
UPDATE ch SET v = 'second' WHERE k = 1;
DELETE FROM ch WHERE k = 2;
INSERT INTO ch VALUES (0, 'new'), (-1, 'never seen');
DELETE FROM ch WHERE k = -1;
SELECT k FROM ch WHERE k = 5 FOR UPDATE;
COMMIT;
BEGIN;
DELETE FROM ch;
ROLLBACK;
UPDATE ch SET k = 2 WHERE k = 3;
UPDATE ch SET v = v WHERE k = 1;
SELECT dyntable.generate_timestamp() AS t1 \gset
DELETE FROM ch WHERE k = 1;

CREATE VIEW ch_log AS
SELECT dense_rank() OVER (ORDER BY commit_ts) AS commit, op, old_row, new_row
FROM dyntable.changes(NULL::ch, :t0, :t1) ORDER BY commit_ts, (coalesce(new_row, old_row)).k;
TABLE ch_log;
CREATE TABLE ch_in_memory AS SELECT l::text FROM ch_log l;

-- Only the blocks that hold changed keys are read, of about fifty.
CREATE VIEW ch_work AS
SELECT blocks_read + blocks_cached AS blocks, rows_read FROM dyntable.tables WHERE table_name = 'ch'::regclass;
SELECT dyntable.flush('ch');
SELECT blocks FROM ch_work \gset
SELECT array_agg(l::text) = ARRAY(TABLE ch_in_memory) AS same FROM ch_log l;
SELECT blocks - :blocks < 25 AS skipped, (SELECT max(block_count) > 40 FROM dyntable.chunks WHERE table_name = 'ch'::regclass) AS of_many
FROM ch_work;
SELECT dyntable.compact('ch');
SELECT array_agg(l::text) = ARRAY(TABLE ch_in_memory) AS same FROM ch_log l;

-- A range includes its end and not its start, so adjacent ranges share nothing.
SELECT min(commit_ts) AS first FROM dyntable.changes(NULL::ch, :t0, :t1) \gset
SELECT (SELECT count(*) FROM dyntable.changes(NULL::ch, :t0, :first - 1)) AS before,
	(SELECT count(*) FROM dyntable.changes(NULL::ch, :first - 1, :first)) AS at,
	(SELECT count(*) FROM dyntable.changes(NULL::ch, :first, :first)) AS empty,
	(SELECT count(*) FROM dyntable.changes(NULL::ch, :first, :'t1')) AS after,
	(SELECT count(*) FROM dyntable.changes(to_ts => now(), from_ts => :t1, t => NULL::ch)) AS later;

-- Conditions on the key of either row limit what is read.
UPDATE ch SET secret = 1;
SELECT dyntable.generate_timestamp() AS t2 \gset
CREATE FUNCTION ch_try(t0 bigint, t2 bigint, condition text, OUT changes bigint, OUT pushed bool, OUT same bool)
LANGUAGE plpgsql AS $$
DECLARE
	query text := format('SELECT count(*) FROM dyntable.changes(NULL::ch, %s, %s) WHERE %s', t0, t2, condition);
	before bigint := rows_read FROM ch_work;
	unpushed bigint;
BEGIN
	EXECUTE query INTO changes;
	pushed := rows_read - before < 100 FROM ch_work;
	SET LOCAL dyntable.enable_pushdown = off;
	EXECUTE query INTO unpushed;
	RESET dyntable.enable_pushdown;
	same := changes = unpushed;
END $$;
SELECT c, t.* FROM unnest(ARRAY[
	'(new_row).k = 2', '(old_row).k = 1', '(old_row).k = 2 OR (new_row).k = 2',
	'coalesce((new_row).k, (old_row).k) IN (0, 3, -1)', '(coalesce(new_row, old_row)).k < (SELECT 3)',
	'(old_row).k IS NULL', 'coalesce((old_row).k, 7) = 7', '(new_row).v = ''new''']) c, ch_try(:t0, :t2, c) t;

-- It takes SELECT on the columns that the query reads.
CREATE ROLE regress_ch_reader;
SET ROLE regress_ch_reader;
SELECT count(*) FROM dyntable.changes(NULL::ch, :t0, :t1);
RESET ROLE;
GRANT SELECT (k, v) ON ch TO regress_ch_reader;
SET ROLE regress_ch_reader;
SELECT op, (old_row).v, (new_row).v FROM dyntable.changes(NULL::ch, :t0, :t1) WHERE (coalesce(new_row, old_row)).k = 2;
SELECT (new_row).secret FROM dyntable.changes(NULL::ch, :t0, :t1);
SELECT new_row FROM dyntable.changes(NULL::ch, :t0, :t1);
SELECT c FROM dyntable.changes(NULL::ch, :t0, :t1) c;
SELECT dyntable.changes(NULL::ch, :t0, :t1);
RESET ROLE;
SELECT (dyntable.changes(NULL::ch, :t0, :first)).op;

-- Deltas show as whole rows.
CREATE FOREIGN TABLE ch_sums (k int PRIMARY KEY, n bigint OPTIONS (aggregate 'sum')) SERVER dyntable;
INSERT INTO ch_sums AS s VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = s.n + excluded.n;
SELECT dyntable.generate_timestamp() AS counted \gset
INSERT INTO ch_sums AS s VALUES (1, 10), (2, 20) ON CONFLICT (k) DO UPDATE SET n = s.n + excluded.n;
SELECT dyntable.flush('ch_sums');
INSERT INTO ch_sums AS s VALUES (1, 100) ON CONFLICT (k) DO UPDATE SET n = s.n + excluded.n;
SELECT op, old_row, new_row FROM dyntable.changes(NULL::ch_sums, :counted, now());
SELECT dyntable.compact('ch_sums');
SELECT op, old_row, new_row FROM dyntable.changes(NULL::ch_sums, :counted, now()) WHERE (new_row).k = 1;
DROP FOREIGN TABLE ch_sums;

-- Bad input, and history that has gone.
CREATE TABLE ch_parent (k int) PARTITION BY RANGE (k);
SELECT * FROM dyntable.changes(NULL::ch_parent, :t0, :t1);
SELECT * FROM dyntable.changes(NULL::ch_in_memory, :t0, :t1);
SELECT * FROM dyntable.changes(NULL::ch, NULL, :t1);
\set VERBOSITY sqlstate
SELECT * FROM dyntable.changes(NULL::ch, :t1, :t0);
SELECT * FROM dyntable.changes(NULL::ch, :t1, '2200-01-01');
ALTER FOREIGN TABLE ch OPTIONS (min_data_ttl '0');
SELECT dyntable.compact('ch');
SELECT * FROM dyntable.changes(NULL::ch, :t1, now());
SELECT dyntable.generate_timestamp() AS t3 \gset
TRUNCATE ch;
SELECT * FROM dyntable.changes(NULL::ch, :t3, now()) WHERE (new_row).k = 1;

DROP VIEW ch_log, ch_work;
DROP FUNCTION ch_try;
DROP FOREIGN TABLE ch;
DROP TABLE ch_in_memory, ch_parent;
DROP ROLE regress_ch_reader;
