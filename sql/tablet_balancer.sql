CREATE TABLE t (k int PRIMARY KEY, v text) USING dyntable WITH (pivot_keys = '[[100], [200], [300]]',
	enable_auto_reshard = off, balancer_group = 'writes');
SELECT count(*) FROM dyntable.balance();
SELECT count(dyntable.move_tablet('t', i, 0)) FROM generate_series(0, 3) i;

-- Each tablet counts what is done to its keys.
INSERT INTO t SELECT g, 'value' FROM generate_series(1, 400) g
WHERE g % 100 BETWEEN 1 AND 10 * (1 + g / 100);
SELECT count(*) FROM t WHERE k IN (101, 102, 199, 301);
SELECT count(*) FROM t WHERE k BETWEEN 216 AND 305;
SELECT tablet_index, rows_written, bytes_written / rows_written AS row_bytes, rows_looked_up,
	rows_scanned, rows_written_10m_rate / rows_written_1h_rate BETWEEN 5 AND 6 AS decays
FROM dyntable.tablets;
SELECT dyntable.compact('t', 2);
SELECT array_agg(compacted_bytes > 0) AS compacted FROM dyntable.tablets;

-- A metric is arithmetic, and nothing else.
\set VERBOSITY terse
SELECT dyntable.set_balancer_group('writes', 'rows_wrtten');
SELECT dyntable.set_balancer_group('writes', 'pg_sleep(1)');
SELECT dyntable.set_balancer_group('writes', '(SELECT 1)');
SELECT dyntable.set_balancer_group('writes', '1::int');
SELECT dyntable.set_balancer_group('writes', '1 OPERATOR(public.+) 1');
SELECT dyntable.set_balancer_group('writes', '1 FROM t');
SELECT dyntable.set_balancer_group('writes', '1; SELECT 1');
SELECT dyntable.set_balancer_group('writes', '');
SELECT dyntable.set_balancer_group('writes', '1', schedule => 'data_bytes > 0');
SELECT dyntable.set_balancer_group('writes', '1', max_actions => -1);
\set VERBOSITY default

-- Loads of 10, 20, 30 and 40. A dry run shows what the pass then does.
SELECT dyntable.set_balancer_group('writes', 'greatest(rows_written, 1) + 1 / 0', max_actions => 1);
SELECT action, tablet_index, from_cell, to_cell, reason FROM dyntable.balance(dry_run => true);
SELECT array_agg(cell) AS cells FROM dyntable.tablets;
ALTER TABLE t SET (enable_auto_tablet_move = off);
SELECT count(*) FROM dyntable.balance();
ALTER TABLE t RESET (enable_auto_tablet_move);
SELECT dyntable.set_balancer_group('writes', 'rows_written');
SELECT action, tablet_index, from_cell, to_cell, reason FROM dyntable.balance();
SELECT cell, sum(rows_written) FROM dyntable.tablets GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM dyntable.balance();
SELECT table_name, balancer_group, action, tablet_index FROM dyntable.balancer_log;

-- Small neighbors merge, down to tablet_count, and keep their counts.
SELECT dyntable.set_balancer_group('writes', '0');
ALTER TABLE t SET (enable_auto_reshard = on, tablet_count = 2);
SELECT action, tablet_index, tablets_before, tablets_after FROM dyntable.balance();
SELECT pivot_key, rows_written FROM dyntable.tablets;

-- A large tablet is split, and then left alone.
ALTER TABLE t SET (min_tablet_size = '1MB', max_tablet_size = '100kB');
ALTER TABLE t SET (desired_tablet_size = '100kB', tablet_count = 1);
INSERT INTO t SELECT g, repeat('v', 100) FROM generate_series(1000, 4600) g;
SELECT dyntable.compact('t');
SELECT action, tablet_index, tablets_before, tablets_after FROM dyntable.balance();
SELECT action, tablet_index, tablets_before, tablets_after FROM dyntable.balance();
SELECT count(*) FROM dyntable.balance();
SELECT min(uncompressed_bytes) > 50000 AND max(uncompressed_bytes) < 200000 AS within_bounds
FROM dyntable.tablets;
ALTER TABLE t SET (desired_tablet_count = 16);
SELECT count(*) > 0 AS acted FROM dyntable.balance();
SELECT tablet_count FROM dyntable.tables;
DROP TABLE t;

-- A hot tablet is split at the median of its load, not of its keys.
SELECT dyntable.set_balancer_group('reads', 'rows_scanned');
CREATE TABLE hot (k int PRIMARY KEY) USING dyntable WITH (balancer_group = 'reads', min_tablet_size = '0');
INSERT INTO hot SELECT generate_series(1, 1000);
SELECT count(*) FROM generate_series(1, 3000) g,
	LATERAL (SELECT FROM hot WHERE k > 900 AND g > 0 OFFSET 0) h;
SELECT action, tablets_after FROM dyntable.balance();
SELECT (pivot_key ->> 0)::int BETWEEN 920 AND 980 AS is_median FROM dyntable.tablets WHERE tablet_index = 1;

-- A queue is never resharded, nor is a frozen table.
CREATE TABLE q (v text) USING dyntable WITH (tablet_count = 2, max_tablet_size = '2kB', enable_auto_tablet_move = off);
INSERT INTO q SELECT md5(g::text) FROM generate_series(1, 500) g;
SELECT dyntable.flush('q'), dyntable.reshard('hot', 1), dyntable.freeze('hot');
SELECT count(*) FROM dyntable.balance();
SELECT dyntable.unfreeze('hot');

-- Others can neither set groups, nor balance or watch what is not theirs.
CREATE ROLE regress_bystander;
SET ROLE regress_bystander;
SELECT dyntable.set_balancer_group('mine', '1');
INSERT INTO dyntable.balancer_groups VALUES ('mine', '1');
SELECT count(*), (SELECT count(*) FROM dyntable.balancer_log) AS logged FROM dyntable.balance();
RESET ROLE;
SELECT table_name, action FROM dyntable.balance();

DROP TABLE hot, q;
DROP ROLE regress_bystander;
DELETE FROM dyntable.balancer_groups;
