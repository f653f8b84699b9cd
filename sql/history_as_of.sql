-- as_of reads one table's past, and is planned like the table itself.
CREATE FOREIGN TABLE ao (gone int, k int PRIMARY KEY, v text, secret int) SERVER dyntable;
ALTER FOREIGN TABLE ao DROP COLUMN gone;
CREATE TABLE ao_marks (step int, ts bigint);
INSERT INTO ao SELECT g, 'v' || g, g FROM generate_series(1, 2000) g;
ANALYZE ao;
INSERT INTO ao_marks VALUES (1, dyntable.generate_timestamp()) RETURNING ts \gset
SELECT dyntable.create_snapshot('ao', 'good', :ts) = :ts AS pinned;
UPDATE ao SET v = 'bad' WHERE k <= 2;
DELETE FROM ao WHERE k = 3;
INSERT INTO ao_marks VALUES (2, dyntable.generate_timestamp());
ANALYZE ao_marks;
CREATE FUNCTION ao_ts() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT min(ts) FROM ao_marks';

SELECT k, past.v, present.v FROM dyntable.as_of(NULL::ao, :ts) past LEFT JOIN ao present USING (k)
WHERE k <= 4 ORDER BY k;
EXPLAIN (COSTS OFF) SELECT * FROM dyntable.as_of(NULL::ao, ao_ts()) WHERE k = 3;
EXPLAIN (COSTS OFF) SELECT * FROM dyntable.as_of(NULL::ao, ao_ts()) ORDER BY k DESC LIMIT 1;
EXPLAIN (COSTS OFF) SELECT p.v FROM ao_marks JOIN dyntable.as_of(NULL::ao, ao_ts()) p ON k = step * 900;

-- The point in time may have any of its types, and be any expression.
SELECT dyntable.to_timestamptz(:ts) AS moment \gset
SELECT (SELECT v FROM dyntable.as_of(NULL::ao, :'moment'::timestamptz) WHERE k = 1) AS time,
	(SELECT v FROM dyntable.as_of(NULL::ao, :'moment') WHERE k = 1) AS literal,
	(SELECT v FROM dyntable.as_of(NULL::ao, :'ts') WHERE k = 1) AS digits,
	(SELECT v FROM dyntable.as_of(NULL::ao, 'good') WHERE k = 1) AS snapshot,
	(SELECT v FROM dyntable.as_of(ts => (SELECT min(ts) FROM ao_marks), t => NULL::ao) WHERE k = 1) AS named,
	(SELECT v FROM dyntable.as_of(NULL::ao, dyntable.generate_timestamp()) WHERE k = 1) AS now;
EXPLAIN (COSTS OFF) SELECT step, v FROM ao_marks, dyntable.as_of(NULL::ao, ts) WHERE k = 3;
SELECT step, v FROM ao_marks LEFT JOIN dyntable.as_of(NULL::ao, ts) ON k = 3 ORDER BY step;
SELECT step, (SELECT min(k) FROM dyntable.as_of(NULL::ao, ts) WHERE k > 2) FROM ao_marks ORDER BY step;
SELECT a.step, v FROM ao_marks a FULL JOIN ao_marks b USING (ts), dyntable.as_of(NULL::ao, ts) WHERE k = 1 ORDER BY 1;
SELECT step, v FROM (SELECT step, ts + 0 AS ts FROM ao_marks) m,
	LATERAL (SELECT v FROM dyntable.as_of(NULL::ao, ts + (0 * random())::bigint) WHERE k = 1
		UNION ALL SELECT v FROM dyntable.as_of(NULL::ao, ts) WHERE k = 2) u ORDER BY 1, 2;
SET plan_cache_mode = force_generic_plan;
PREPARE ao_get(bigint, int) AS SELECT p FROM dyntable.as_of(NULL::ao, $1) p WHERE k = $2;
EXECUTE ao_get(:ts, 1);
EXECUTE ao_get(dyntable.generate_timestamp(), 1);
RESET plan_cache_mode;

-- A volatile one is evaluated once.
CREATE SEQUENCE ao_calls;
SELECT count(*) FROM ao_marks JOIN dyntable.as_of(NULL::ao, :ts + 0 * nextval('ao_calls')) ON k = step;
SELECT currval('ao_calls');

-- Where it stays a function, it gives the same rows.
CREATE FUNCTION ao_inlined(bigint) RETURNS SETOF ao STABLE LANGUAGE sql
	AS 'SELECT * FROM dyntable.as_of(NULL::ao, $1)';
SELECT * FROM ao_inlined(:ts) WHERE k = 3;
SELECT * FROM dyntable.as_of(NULL::ao, :ts) WITH ORDINALITY LIMIT 2;
SELECT dyntable.as_of(NULL::ao, :ts) LIMIT 2;

-- Privileges are the caller's for a SELECT, through joins and views too.
CREATE ROLE regress_ao_reader;
CREATE VIEW ao_view AS SELECT k, secret FROM dyntable.as_of(NULL::ao, :ts);
GRANT SELECT ON ao_marks, ao_view TO regress_ao_reader;
SET ROLE regress_ao_reader;
SELECT count(*) FROM dyntable.as_of(NULL::ao, :ts);
RESET ROLE;
GRANT SELECT (k, v) ON ao TO regress_ao_reader;
SET ROLE regress_ao_reader;
SELECT k, v FROM (ao_marks JOIN dyntable.as_of(NULL::ao, :ts) ON k = step) j ORDER BY k;
SELECT secret FROM (ao_marks JOIN dyntable.as_of(NULL::ao, :ts) ON k = step) j;
SELECT j FROM (ao_marks JOIN dyntable.as_of(NULL::ao, :ts) ON k = step) j;
SELECT k FROM dyntable.as_of(NULL::ao, :ts) WHERE EXISTS (SELECT WHERE secret = 1);
SELECT max(k) FROM dyntable.as_of(NULL::ao, :ts) GROUP BY secret;
SELECT dyntable.as_of(NULL::ao, :ts);
SELECT k FROM ao_view;
EXECUTE ao_get(:ts, 1);
RESET ROLE;

-- Undoing the damage.
UPDATE ao SET v = past.v FROM dyntable.as_of(NULL::ao, :ts) past WHERE past.k = ao.k AND past.v <> ao.v;
INSERT INTO ao SELECT * FROM dyntable.as_of(NULL::ao, :ts) ON CONFLICT DO NOTHING;
SELECT * FROM ao WHERE k <= 4;

-- A constraint says nothing of the time before it was added.
INSERT INTO ao VALUES (0, NULL);
SELECT dyntable.generate_timestamp() AS with_null \gset
DELETE FROM ao WHERE k = 0;
ALTER FOREIGN TABLE ao ALTER v SET NOT NULL;
SELECT k FROM dyntable.as_of(NULL::ao, :with_null) WHERE v IS NULL;
PREPARE ao_nulls AS SELECT k FROM ao WHERE v IS NULL;
EXECUTE ao_nulls;
SET dyntable.read_timestamp = :with_null;
EXECUTE ao_nulls;
RESET dyntable.read_timestamp;

-- A partitioned table works if all that it reads are dynamic tables.
CREATE TABLE ao_parent (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE ao_low PARTITION OF ao_parent FOR VALUES FROM (0) TO (10) SERVER dyntable OPTIONS (key 'k');
CREATE FOREIGN TABLE ao_high PARTITION OF ao_parent FOR VALUES FROM (10) TO (20) SERVER dyntable OPTIONS (key 'k');
INSERT INTO ao_parent VALUES (1, 1), (11, 1);
SELECT dyntable.generate_timestamp() AS both \gset
UPDATE ao_parent SET v = 2;
ALTER FOREIGN TABLE ao_low ADD CHECK (v = 2);
SELECT * FROM dyntable.as_of(NULL::ao_parent, :both) WHERE v = 1 ORDER BY k;
SET enable_partitionwise_join = on;
SELECT p.* FROM ao_parent n JOIN dyntable.as_of(NULL::ao_parent, :both + n.v - 2) p ON p.k = n.k ORDER BY 1;
RESET enable_partitionwise_join;
CREATE TABLE ao_heap PARTITION OF ao_parent DEFAULT;
SELECT * FROM dyntable.as_of(NULL::ao_parent, :both);
ALTER TABLE ao_parent ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON ao_parent TO regress_ao_reader;
SET ROLE regress_ao_reader;
SELECT * FROM dyntable.as_of(NULL::ao_parent, :both) WHERE k = 1;
RESET ROLE;

-- A prepared statement notices that its columns are no longer what they were.
CREATE FOREIGN TABLE ao_flags (flag bool PRIMARY KEY) SERVER dyntable;
PREPARE ao_flagged AS SELECT count(*) FROM dyntable.as_of(NULL::ao_flags, now()) WHERE flag;
EXECUTE ao_flagged;
ALTER FOREIGN TABLE ao_flags ALTER flag TYPE text;
EXECUTE ao_flagged;
DROP FOREIGN TABLE ao_flags;

-- Bad input.
SELECT * FROM dyntable.as_of(NULL::ao_marks, :ts);
SELECT * FROM dyntable.as_of(1, :ts);
SELECT * FROM dyntable.as_of(NULL::ao, NULL::bigint);
SELECT * FROM dyntable.as_of(NULL::ao, -1);
SELECT * FROM dyntable.as_of(NULL::ao, 'last week');
SELECT dyntable.drop_snapshot('ao', 'good');
\set VERBOSITY sqlstate
SELECT * FROM dyntable.as_of(NULL::ao, now() + interval '1 day');
BEGIN;
TRUNCATE ao;
SELECT * FROM dyntable.as_of(NULL::ao, :ts);
ROLLBACK;
TRUNCATE ao;
SELECT * FROM dyntable.as_of(NULL::ao, :ts);
SELECT * FROM dyntable.as_of(NULL::ao, 0);

DROP VIEW ao_view;
DROP FUNCTION ao_ts, ao_inlined;
DROP FOREIGN TABLE ao;
DROP TABLE ao_marks, ao_parent;
DROP SEQUENCE ao_calls;
DROP ROLE regress_ao_reader;
