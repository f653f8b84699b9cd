-- Each aggregate gives what the same statements give on a heap table.
CREATE TABLE totals (
	k int PRIMARY KEY,
	i2 smallint OPTIONS (aggregate 'sum'),
	i8 bigint OPTIONS (aggregate 'SUM'),
	f4 real OPTIONS (aggregate 'sum'),
	money numeric(8, 2) OPTIONS (aggregate 'sum'),
	span interval OPTIONS (aggregate 'sum'),
	low text OPTIONS (aggregate 'min'),
	high date OPTIONS (aggregate 'max'),
	origin int[] OPTIONS (aggregate 'first'),
	tally jsonb OPTIONS (aggregate 'dict_sum'),
	note text
) USING dyntable WITH (min_data_ttl = '0 s');
CREATE TABLE twin (LIKE totals, PRIMARY KEY (k)) USING heap;

CREATE PROCEDURE both_run(statement text) LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN ' || format(statement, 'totals') LOOP
		IF line ~ 'Lock Reason' THEN
			RAISE NOTICE '%', trim(line);
		END IF;
	END LOOP;
	EXECUTE format(statement, 'totals');
	EXECUTE format(statement, 'twin');
END $$;
CREATE VIEW difference AS
(SELECT t::text FROM totals t EXCEPT SELECT t::text FROM twin t) UNION ALL
(SELECT t::text FROM twin t EXCEPT SELECT t::text FROM totals t);

CREATE PROCEDURE add(k int, n int) LANGUAGE sql AS $$
CALL both_run(format($sql$
	INSERT INTO %%I AS t SELECT %s, n, n, n / 4.0, n * 1.25, n * interval '1 day 1 s', 'v' || n,
		date '2031-05-10' + n, nullif(ARRAY[n], '{NULL}'),
		CASE WHEN n IS NOT NULL THEN jsonb_build_object('a', n, 'b', jsonb_build_object('c', -n)) END,
		'new'
	FROM (VALUES (%L::int)) v (n)
	ON CONFLICT (k) DO UPDATE SET
		i2 = coalesce(t.i2, 0) + coalesce(excluded.i2, 0), i8 = excluded.i8 + t.i8,
		f4 = t.f4 - excluded.f4, money = coalesce(t.money, 0) + excluded.money,
		span = t.span + excluded.span, low = least(excluded.low, t.low),
		high = greatest(t.high, excluded.high), origin = coalesce(t.origin, excluded.origin),
		tally = dyntable.dict_sum(t.tally, excluded.tally)$sql$, k, n))
$$;

CALL add(1, 10); CALL add(1, 3); CALL add(1, 20);
CALL add(2, NULL); CALL add(2, 5);
CALL add(3, 7); CALL add(3, NULL);
CALL add(4, 6); CALL add(4, -6);
SELECT * FROM totals;
TABLE difference;

-- UPDATE, also with a join, and several deltas in one transaction.
BEGIN;
CALL both_run($$UPDATE %I SET i8 = i8 + 100, money = money - 0.5, low = least(low, 'a') WHERE k = 1$$);
SAVEPOINT undone;
CALL add(1, 1000);
ROLLBACK TO undone;
CALL both_run($$UPDATE %I t SET i2 = t.i2 + v.n FROM (VALUES (1, 1), (2, 2)) v (k, n) WHERE t.k = v.k$$);
CALL add(5, 1); CALL add(5, 2);
TABLE difference;
COMMIT;
SELECT k, i2, i8, money, low FROM totals WHERE k IN (1, 2, 5) ORDER BY k DESC;

-- The past has the total as it was, in memory and in chunks.
ALTER TABLE totals SET (min_data_ttl = '1 hour');
SELECT dyntable.generate_timestamp() AS before \gset
CALL add(1, 1);
SELECT dyntable.flush('totals');
CALL add(1, 1);
SELECT i8 FROM dyntable.as_of(NULL::totals, :before) WHERE k = 1;
SELECT op, (old_row).i8, (new_row).i8
FROM dyntable.changes(NULL::totals, :before, dyntable.generate_timestamp()) ORDER BY commit_ts;

-- An assignment overwrites, and a delete resets.
CALL both_run($$UPDATE %I SET i8 = 5 WHERE k = 1$$);
CALL add(1, 1);
CALL both_run($$DELETE FROM %I WHERE k = 2$$);
CALL add(2, 8); CALL add(2, 8);
BEGIN;
CALL both_run($$DELETE FROM %I WHERE k = 3$$);
CALL add(3, 9); CALL add(3, 9);
COMMIT;
SELECT k, i8 FROM totals WHERE k <= 3;

-- Deltas outlast changes to the columns and to their options.
ALTER TABLE totals ADD hits int DEFAULT 100, DROP span, ALTER i8 OPTIONS (SET aggregate 'max');
ALTER TABLE totals ALTER hits OPTIONS (aggregate 'sum');
ALTER TABLE twin ADD hits int DEFAULT 100;
CALL both_run($$UPDATE %I SET hits = hits + k, i8 = greatest(i8, 10)$$);
SELECT k, i8, hits FROM totals;

-- Compaction leaves one version of each row.
CREATE TEMP TABLE uncompacted AS SELECT t::text FROM totals t;
ALTER TABLE totals SET (min_data_ttl = '0 s');
SELECT dyntable.compact('totals');
SELECT sum(version_count) FROM dyntable.chunks WHERE table_name = 'totals'::regclass;
TABLE uncompacted EXCEPT SELECT t::text FROM totals t;
SELECT * FROM dyntable.verify('totals');

SELECT dyntable.dict_sum('{"a": 14, "b": {"c": {"d": 24}}, "h": 5}', '{"a": -14, "b": {"c": {"d": -24}}}');
SELECT dyntable.dict_sum('{"a": 1}', '{"a": {"b": 1}}');
UPDATE totals SET tally = dyntable.dict_sum(tally, '[1]');

DROP VIEW difference;
DROP TABLE totals, twin;
DROP PROCEDURE add, both_run;
