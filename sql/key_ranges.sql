-- key_ranges covers a table with even ranges, each of which is read by its condition alone.
CREATE SCHEMA key_ranges;
SET search_path = key_ranges;

-- Whether each row is in one range, and whether any scan read a row only to filter it out.
CREATE FUNCTION check_ranges(t regclass, wanted int, OUT ranges bigint, OUT covers boolean,
    OUT is_even boolean, OUT reads_no_more boolean) LANGUAGE plpgsql AS $$
DECLARE
    condition text;
    plan jsonb;
    sizes bigint[];
    tests text[];
BEGIN
    reads_no_more := true;
    FOR condition IN SELECT r.condition FROM dyntable.key_ranges(t, wanted) r LOOP
        EXECUTE format('EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM %s WHERE %s', t, condition) INTO plan;
        sizes := sizes || (plan #> '{0,Plan,Actual Rows}')::bigint;
        reads_no_more := reads_no_more AND NOT plan @? 'strict $.**."Rows Removed by Filter" ? (@ > 0)';
        tests := tests || format('(%s)::int', condition);
    END LOOP;
    EXECUTE format('SELECT bool_and(%s = 1) AND count(*) = (SELECT sum(n) FROM unnest($1) n) FROM %s',
                   array_to_string(tests, ' + '), t) USING sizes INTO covers;
    SELECT count(*), max(n) <= 1.2 * min(n) + 1 INTO ranges, is_even FROM unnest(sizes) n;
END $$;

CREATE TABLE t (a int, b int, secret int, PRIMARY KEY (a, b)) USING dyntable;
SELECT * FROM dyntable.key_ranges('t', 4);
INSERT INTO t SELECT i / 4, i % 4 FROM generate_series(0, 11) i;
SELECT * FROM dyntable.key_ranges('t', 4);
SELECT * FROM dyntable.key_ranges('t', 1);
SELECT * FROM check_ranges('t', 100);

-- Skewed keys, in tablets, runs and memory.
INSERT INTO t SELECT i * i / 1000, i FROM generate_series(100, 9999) i;
SELECT dyntable.reshard('t', 3);
INSERT INTO t SELECT 50, i FROM generate_series(10000, 14999) i;
SELECT dyntable.flush('t');
INSERT INTO t SELECT -i, i FROM generate_series(1, 5000) i;
SELECT * FROM check_ranges('t', 7);
ALTER TABLE t SET (optimize_for = scan);
SELECT dyntable.compact('t');
SELECT * FROM check_ranges('t', 20);

-- Bounds come from rows that the caller sees.
CREATE TABLE hidden (k int PRIMARY KEY) USING dyntable;
INSERT INTO hidden SELECT generate_series(1, 1000);
SELECT dyntable.create_snapshot('hidden', 'full') > 0 AS taken;
DELETE FROM hidden WHERE k % 100 <> 7;
SELECT lower_key, upper_key FROM dyntable.key_ranges('hidden', 4);
SET dyntable.read_timestamp = 'full';
SELECT * FROM check_ranges('hidden', 4);
RESET dyntable.read_timestamp;

-- Keys whose stored order is not that of their operators, and values that need quoting.
SELECT coalesce(to_regcollation('"en-x-icu"'), to_regcollation('"C.utf8"')) AS source \gset
CREATE COLLATION english FROM :source;
CREATE TABLE words ("The Word" text COLLATE english PRIMARY KEY) USING dyntable;
INSERT INTO words VALUES ('apple'), ('Mango'), ('it''s'), (E'back\\slash'), ('Zoo'), ('é');
SELECT * FROM dyntable.key_ranges('words', 6);
SELECT * FROM check_ranges('words', 6);

CREATE TYPE mood AS ENUM ('sad', 'happy');
ALTER TYPE mood ADD VALUE 'ok' BEFORE 'happy';
CREATE DOMAIN temper AS mood;
CREATE TABLE moods (m mood, n int, d temper, PRIMARY KEY (m, n, d)) USING dyntable;
INSERT INTO moods SELECT m, n, d
FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 3) n, unnest(enum_range(NULL::mood)) d;
SELECT condition FROM dyntable.key_ranges('moods', 3);
SELECT * FROM check_ranges('moods', 3);
SELECT * FROM check_ranges('moods', 13);

CREATE TABLE hashed (h bigint GENERATED ALWAYS AS (dyntable.farm_hash(id)) STORED, id int,
    PRIMARY KEY (h, id)) USING dyntable;
INSERT INTO hashed (id) SELECT generate_series(1, 1000);
SELECT * FROM check_ranges('hashed', 5);

-- Conditions do not depend on the caller's formats.
CREATE TABLE typed (c char(3), d date, f float8, i interval, n numeric, o boolean, y bytea,
    PRIMARY KEY (c, d, f, i, n, o, y)) USING dyntable;
INSERT INTO typed SELECT * FROM unnest('{a,ab}'::text[]) c, unnest('{2020-01-02,infinity}'::date[]) d,
    unnest('{0.30000000000000004,NaN}'::float8[]) f, unnest('{-1 day +1 hour,1 mon}'::interval[]) i,
    unnest('{-2.50,1e20}'::numeric[]) n, unnest('{f,t}'::boolean[]) o, unnest('{"",x}'::bytea[]) y;
SET datestyle = 'SQL, DMY';
SET intervalstyle = sql_standard;
SET extra_float_digits = -3;
SELECT condition FROM dyntable.key_ranges('typed', 128) WHERE range_index = 0;
SELECT * FROM check_ranges('typed', 128);
RESET datestyle;
RESET intervalstyle;
RESET extra_float_digits;

-- Ordered tables.
CREATE TABLE log ("$tablet_index" bigint, n int) USING dyntable WITH (tablet_count = 3);
INSERT INTO log SELECT CASE WHEN i <= 400 THEN 0 ELSE 2 END, i FROM generate_series(1, 700) i;
SELECT * FROM dyntable.key_ranges('log', 4);
ALTER TABLE log ADD "$row_index" bigint;
SELECT dyntable.trim('log', 0, 100);
SELECT * FROM dyntable.key_ranges('log', 4);
SELECT * FROM check_ranges('log', 7);

CREATE ROLE regress_key_ranges;
GRANT USAGE ON SCHEMA key_ranges TO regress_key_ranges;
GRANT SELECT (a, secret) ON t TO regress_key_ranges;
GRANT SELECT (n) ON log TO regress_key_ranges;
SET ROLE regress_key_ranges;
SELECT count(*) FROM dyntable.key_ranges('t', 2);
SELECT count(*) FROM dyntable.key_ranges('log', 2);
RESET ROLE;
GRANT SELECT (b) ON t TO regress_key_ranges;
SET ROLE regress_key_ranges;
SELECT count(*) FROM dyntable.key_ranges('t', 2);
RESET ROLE;

SELECT * FROM dyntable.key_ranges('t', 0);
SELECT * FROM dyntable.key_ranges('t', 10001);
SELECT * FROM dyntable.key_ranges('pg_class', 2);
SELECT dyntable.unmount('log');
SELECT * FROM dyntable.key_ranges('log', 2);

SET client_min_messages = warning;
DROP SCHEMA key_ranges CASCADE;
DROP ROLE regress_key_ranges;
