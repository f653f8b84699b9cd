-- A named snapshot keeps its timestamp readable until it is dropped.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE TABLE pinned (k int PRIMARY KEY, v text) USING dyntable WITH (min_data_ttl = 0);
CREATE INDEX pinned_v ON pinned (v);
CREATE FUNCTION pinned_at(point text) RETURNS text LANGUAGE plpgsql
	SET dyntable.read_timestamp = '' AS $$
DECLARE
	detail text;
BEGIN
	PERFORM set_config('dyntable.read_timestamp', point, true);
	RETURN (SELECT string_agg(v, ' ' ORDER BY k) FROM pinned);
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN regexp_replace(concat_ws(': ', SQLSTATE, SQLERRM, nullif(detail, '')),
		'\d{19}( \([^)]*\))?', 'T', 'g');
END $$;

INSERT INTO pinned VALUES (1, 'a'), (2, 'b');
SELECT dyntable.create_snapshot('pinned', 'first') AS first \gset
UPDATE pinned SET v = upper(v);
SELECT clock_timestamp() AS moment \gset
DELETE FROM pinned WHERE k = 1;

-- Every way to say when.
SELECT dyntable.create_snapshot('pinned', 'by_number', :first) = :first,
	dyntable.create_snapshot('pinned', 'by-name.2', 'first') = :first,
	dyntable.create_snapshot('pinned', 'by_time', :'moment'::timestamptz)
		= dyntable.create_snapshot('pinned', 'By_Literal', :'moment');
SELECT dyntable.compact('pinned');
SELECT retained_timestamp = :first FROM dyntable.indexes WHERE table_name = 'pinned'::regclass;
SET dyntable.force_index = pinned_v;
SELECT * FROM dyntable.as_of(NULL::pinned, 'first') WHERE v = 'a';
RESET dyntable.force_index;
VACUUM FULL pinned;
SELECT name, pinned_at(name), read_time = dyntable.to_timestamptz(read_timestamp)
FROM dyntable.snapshots WHERE table_name = 'pinned'::regclass ORDER BY name;
SELECT retained_timestamp = :first FROM dyntable.tables WHERE table_name = 'pinned'::regclass;
SELECT kind, name FROM dyntable.space_holders WHERE read_timestamp = :first ORDER BY name;

-- What cannot be read cannot be pinned, and the error names the range.
SELECT pinned_at((:first - 1)::text);
SELECT pinned_at('2200-01-01');
SELECT pinned_at('nothing');
\set VERBOSITY sqlstate
SELECT dyntable.create_snapshot('pinned', 'old', :first - 1);
SELECT dyntable.create_snapshot('pinned', 'future', '2200-01-01');
SELECT dyntable.create_snapshot('pinned', 'zero', 0);
\set VERBOSITY default
SELECT dyntable.create_snapshot('pinned', 'first');
SELECT dyntable.create_snapshot('pinned', 'today');
\set VERBOSITY terse
SELECT dyntable.create_snapshot('pinned', 'infinity');
SELECT dyntable.create_snapshot('pinned', '42');
SELECT dyntable.create_snapshot('pinned', '');
SELECT dyntable.create_snapshot('pinned', repeat('x', 64));
SELECT dyntable.create_snapshot('pg_class', 'heap');
SELECT dyntable.drop_snapshot('pinned', 'nothing');

-- Nothing ends the history under a snapshot. Other changes leave it readable.
TRUNCATE pinned;
ALTER TABLE pinned ALTER k TYPE bigint;
ALTER TABLE pinned ADD extra int DEFAULT 1;
SELECT pinned_at('first');
BEGIN;
SELECT count(dyntable.drop_snapshot(table_name, name)) FROM dyntable.snapshots
WHERE table_name = 'pinned'::regclass;
SELECT dyntable.compact('pinned');
TRUNCATE pinned;
SELECT dyntable.create_snapshot('pinned', 'doomed');
ROLLBACK;
SELECT pinned_at('first');

-- A snapshot has what is committed, and goes with a rollback.
BEGIN;
INSERT INTO pinned VALUES (3, 'c');
SELECT dyntable.create_snapshot('pinned', 'mine') > :first;
SELECT pinned_at('mine');
ROLLBACK;
SELECT pinned_at('mine');
BEGIN READ ONLY;
SELECT dyntable.create_snapshot('pinned', 'mine');
ROLLBACK;

-- Readers may use and list them; only the owner changes them.
CREATE ROLE regress_pinned;
SET ROLE regress_pinned;
SELECT count(*) FROM dyntable.snapshots;
SELECT count(*) FROM dyntable.snapshot_catalog;
RESET ROLE;
GRANT SELECT ON pinned TO regress_pinned;
SET ROLE regress_pinned;
SELECT count(*), pinned_at('first') FROM dyntable.snapshots;
SELECT dyntable.drop_snapshot('pinned', 'first');
SELECT dyntable.create_snapshot('pinned', 'theirs');
RESET ROLE;

-- History goes up to the oldest one that is left.
SELECT count(dyntable.drop_snapshot(table_name, name)) FROM dyntable.snapshots
WHERE read_timestamp = :first;
SELECT dyntable.compact('pinned');
SELECT pinned_at(:'first');
SELECT pinned_at('by_time');

-- A row that has expired since is kept too.
ALTER TABLE pinned SET (min_data_versions = 0, max_data_ttl = '1 microsecond');
SELECT dyntable.compact('pinned');
SELECT count(*), pinned_at('by_time') FROM pinned;

DROP TABLE pinned;
SELECT count(*) FROM dyntable.snapshot_catalog;
DROP FUNCTION pinned_at;
DROP ROLE regress_pinned;
