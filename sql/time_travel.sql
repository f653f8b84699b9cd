-- Reads at a timestamp give the same answer wherever the versions are.
CREATE FOREIGN TABLE tt_a (k int PRIMARY KEY, v text) SERVER dyntable;
CREATE FOREIGN TABLE tt_b (k int PRIMARY KEY) SERVER dyntable;
CREATE TABLE tt_heap (k int);
CREATE TABLE tt_marks (step int, ts bigint);

INSERT INTO tt_marks VALUES (0, dyntable.generate_timestamp());
BEGIN;
INSERT INTO tt_a VALUES (1, 'one'), (2, 'two'), (3, 'three');
INSERT INTO tt_b VALUES (1);
-- A write counts from its commit, not from its statement.
INSERT INTO tt_marks VALUES (1, dyntable.generate_timestamp());
COMMIT;
INSERT INTO tt_marks VALUES (2, dyntable.generate_timestamp());
UPDATE tt_a SET v = 'uno' WHERE k = 1;
DELETE FROM tt_a WHERE k = 2;
INSERT INTO tt_marks VALUES (3, dyntable.generate_timestamp());
BEGIN;
DELETE FROM tt_a;
ROLLBACK;
UPDATE tt_a SET k = 2 WHERE k = 3;
DELETE FROM tt_b;
INSERT INTO tt_marks VALUES (4, dyntable.generate_timestamp());

CREATE FUNCTION tt_at(ts bigint, OUT forward text, OUT backward text, OUT key_2 text, OUT b bigint)
LANGUAGE plpgsql AS $$
BEGIN
	PERFORM set_config('dyntable.read_timestamp', ts::text, true);
	forward := ARRAY(SELECT k || v FROM tt_a ORDER BY k);
	backward := ARRAY(SELECT k FROM tt_a ORDER BY k DESC);
	key_2 := (SELECT v FROM tt_a WHERE k = 2);
	b := (SELECT count(*) FROM tt_b);
END $$;
CREATE VIEW tt_history AS SELECT step, a.* FROM tt_marks, tt_at(ts) a ORDER BY step;

TABLE tt_history;
CREATE TABLE tt_in_memory AS TABLE tt_history;
SELECT dyntable.flush('tt_a'), dyntable.flush('tt_b');
TABLE tt_in_memory EXCEPT TABLE tt_history;
SELECT dyntable.compact('tt_a'), dyntable.compact('tt_b');
TABLE tt_in_memory EXCEPT TABLE tt_history;

-- It ignores the transaction's own writes, and leaves heap tables in the present.
SELECT ts FROM tt_marks WHERE step = 2 \gset
BEGIN;
INSERT INTO tt_a VALUES (9, 'nine');
INSERT INTO tt_heap VALUES (9);
SET LOCAL dyntable.read_timestamp = :ts;
SELECT (SELECT array_agg(k) FROM tt_a) AS dynamic, (SELECT array_agg(k) FROM tt_heap) AS heap;
ROLLBACK;

-- A cursor keeps the timestamp that it was opened at.
BEGIN;
SET LOCAL dyntable.read_timestamp = :ts;
DECLARE tt_cursor CURSOR FOR SELECT * FROM tt_a;
RESET dyntable.read_timestamp;
FETCH ALL tt_cursor;
COMMIT;

-- A time of day works too.
SELECT dyntable.to_timestamptz(:ts) AS moment \gset
SET dyntable.read_timestamp = :'moment';
SELECT * FROM tt_a;
SELECT current_setting('dyntable.read_timestamp')::bigint = dyntable.from_timestamptz(:'moment');

-- Dynamic tables are read-only meanwhile.
INSERT INTO tt_a VALUES (7, 'seven');
\echo :SQLSTATE
UPDATE tt_a SET v = '';
DELETE FROM tt_a;
SELECT * FROM tt_a FOR UPDATE;
TRUNCATE tt_a;
RESET dyntable.read_timestamp;
SELECT * FROM tt_a;

-- Timestamps rise, and follow the clock.
SELECT bool_and(ts > previous) AS rise,
	bool_and(abs(extract(epoch FROM dyntable.to_timestamptz(ts) - now())) < 600) AS near
FROM (SELECT ts, lag(ts) OVER () AS previous
	FROM (SELECT dyntable.generate_timestamp() AS ts FROM generate_series(1, 200)) g) s;
SELECT dyntable.from_timestamptz('1970-01-01 00:00:01+00');

-- Bad input.
SET dyntable.read_timestamp = 'last week';
SET dyntable.read_timestamp = '-5';
SET dyntable.read_timestamp = '99999999999999999999';
SET dyntable.read_timestamp = 'infinity';
SELECT dyntable.from_timestamptz('infinity');
SELECT dyntable.to_timestamptz(-1);
\set VERBOSITY terse
SET dyntable.read_timestamp = '2200-01-01 00:00+00';
SELECT * FROM tt_a;
\echo :SQLSTATE
RESET dyntable.read_timestamp;

DROP VIEW tt_history;
DROP FUNCTION tt_at;
DROP FOREIGN TABLE tt_a, tt_b;
DROP TABLE tt_heap, tt_marks, tt_in_memory;
