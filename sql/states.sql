-- Mounted, frozen and unmounted tables, and set_options.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE TABLE cold (k int PRIMARY KEY, v text) USING dyntable;
CREATE VIEW cold_status AS
SELECT state, memory_bytes > 0 AS has_memory, journal_bytes > 0 AS has_journal, chunk_count
FROM dyntable.tables WHERE table_name = 'cold'::regclass;

-- Every change from every state.
CREATE FUNCTION cold_try(start text, call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM dyntable.set_options('cold', jsonb_build_object('state', start));
	EXECUTE 'SELECT dyntable.' || call;
	RETURN (SELECT state FROM cold_status);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
	RETURN SQLERRM;
END $$;
BEGIN;
SELECT start, call, cold_try(start, call)
FROM unnest('{mounted,frozen,unmounted}'::text[]) start, unnest(ARRAY[$$mount('cold')$$,
	$$mount('cold', frozen => true)$$, $$unmount('cold')$$, $$freeze('cold')$$, $$unfreeze('cold')$$]) call
ORDER BY 1, 2;
ROLLBACK;

-- Frozen: all is in chunks, also what the freezing transaction wrote.
INSERT INTO cold VALUES (1, 'a');
TABLE cold_status;
BEGIN;
INSERT INTO cold VALUES (2, 'b');
SELECT dyntable.freeze('cold');
SAVEPOINT thawed;
SELECT dyntable.unfreeze('cold');
INSERT INTO cold VALUES (3, 'c');
ROLLBACK TO thawed;
COMMIT;
TABLE cold;
TABLE cold_status;
INSERT INTO cold VALUES (3, 'c');
\set VERBOSITY terse
INSERT INTO cold VALUES (1, 'x') ON CONFLICT (k) DO UPDATE SET v = excluded.v;
UPDATE cold SET v = '';
DELETE FROM cold;
SELECT * FROM cold FOR UPDATE;
TRUNCATE cold;
INSERT INTO "cold$storage" VALUES (3, 'c');
SELECT dyntable.compact('cold');

-- Changes of state leave the chunks alone.
SELECT array_agg(chunk_id) AS chunks FROM dyntable.chunks WHERE table_name = 'cold'::regclass \gset
SELECT dyntable.unmount('cold');
TABLE cold;
SELECT * FROM cold WHERE k = 1;
INSERT INTO cold VALUES (3, 'c');
SELECT * FROM dyntable.as_of(NULL::cold, now());
SELECT * FROM dyntable.changes(NULL::cold, now(), now());
SET dyntable.enable_dynamic_store_read = off;
TABLE cold;
RESET dyntable.enable_dynamic_store_read;
COPY "cold$storage" TO stdout;
SELECT array_agg(chunk_id) = :'chunks' FROM dyntable.chunks WHERE table_name = 'cold'::regclass;

-- DDL and maintenance work in any state.
VACUUM ANALYZE cold;
ALTER TABLE cold ADD CHECK (v = 'a');
ALTER TABLE cold ALTER k TYPE bigint;
CREATE INDEX ON cold (v);
SELECT * FROM dyntable.verify('cold');
TABLE cold_status;
SELECT dyntable.mount('cold');
INSERT INTO cold VALUES (3, 'c');

-- The option is the state.
ALTER FOREIGN TABLE cold OPTIONS (state 'FROZEN');
SELECT memory_bytes, chunk_count FROM dyntable.indexes WHERE table_name = 'cold'::regclass;
TABLE cold_status;
ALTER TABLE cold SET (state = melted);

-- A frozen partition stops only the writes that reach its rows.
CREATE TABLE seasons (k bigint NOT NULL, v text) PARTITION BY RANGE (k);
CREATE TABLE warm PARTITION OF seasons (PRIMARY KEY (k)) FOR VALUES FROM (10) TO (20) USING dyntable;
ALTER TABLE seasons ATTACH PARTITION cold FOR VALUES FROM (0) TO (10);
INSERT INTO seasons VALUES (10, 'w');
UPDATE seasons SET v = 'W' WHERE v = 'w' RETURNING *;
UPDATE seasons SET v = 'A' WHERE v = 'a';

-- set_options adds, sets and resets, all or nothing.
SELECT dyntable.set_options('warm', '{"compression": "zstd", "block_size": 8192}');
SELECT dyntable.set_options('warm', '{"compression": "none", "block_size": null, "min_data_ttl": null}');
SELECT dyntable.set_options('warm', '{}');
SELECT dyntable.set_options('warm', '{"compression": "lz4", "block_size": true}');
SELECT dyntable.set_options('warm', '{"compression": "it''s"}');
SELECT dyntable.set_options('warm', '{"fillfactor": 50}');
SELECT dyntable.set_options('warm', '{"key": ["k"]}');
SELECT dyntable.set_options('warm', '"compression"');
SELECT dyntable.set_options('seasons', '{}');
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'warm'::regclass;

-- All of it takes ownership.
CREATE ROLE regress_cold;
GRANT ALL ON cold TO regress_cold;
SET ROLE regress_cold;
SELECT dyntable.unfreeze('cold');
SELECT dyntable.unmount('cold');
SELECT dyntable.set_options('cold', '{"state": null}');
RESET ROLE;

DROP VIEW cold_status;
DROP TABLE seasons;
DROP FUNCTION cold_try;
DROP ROLE regress_cold;
