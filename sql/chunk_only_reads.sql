-- With enable_dynamic_store_read off, a scan sees the table as it was before its first unflushed commit.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE TABLE batch (k int PRIMARY KEY, v text) USING dyntable;
CREATE VIEW batch_times AS
SELECT retained_timestamp AS retained, unflushed_timestamp AS unflushed
FROM dyntable.tables WHERE table_name = 'batch'::regclass;
CREATE FUNCTION batch_chunks(point text DEFAULT '') RETURNS text LANGUAGE plpgsql
	SET dyntable.enable_dynamic_store_read = off SET dyntable.read_timestamp = '' AS $$
BEGIN
	PERFORM set_config('dyntable.read_timestamp', point, true);
	RETURN (SELECT format('%s rows, first %s', count(*), (SELECT v FROM batch WHERE k = 1)) FROM batch);
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ': ' || regexp_replace(SQLERRM, '\d{19}', 'T');
END $$;

INSERT INTO batch VALUES (1, 'a');
SELECT batch_chunks();
SELECT dyntable.generate_timestamp() AS one \gset
UPDATE batch SET v = 'b';
SELECT dyntable.flush('batch');

-- On an idle table, unflushed_timestamp follows the clock.
SELECT dyntable.generate_timestamp() AS idle \gset
SELECT unflushed > :idle FROM batch_times;

-- A later bulk load is in chunks, but to show it without the update would be inconsistent.
UPDATE batch SET v = 'c';
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
INSERT INTO batch SELECT g, 'bulk' FROM generate_series(2, 3000) g;
COMMIT;
SELECT unflushed FROM batch_times \gset
SELECT batch_chunks();
SELECT batch_chunks(:'one');
SELECT batch_chunks((:unflushed - 1)::text);
SELECT batch_chunks(:'unflushed');

SET dyntable.enable_dynamic_store_read = off;
SELECT * FROM dyntable.as_of(NULL::batch, :one);
SELECT op, new_row FROM dyntable.changes(NULL::batch, :one, :unflushed - 1);
\set VERBOSITY sqlstate
SELECT op FROM dyntable.changes(NULL::batch, :one, :unflushed);
\set VERBOSITY default
RESET dyntable.enable_dynamic_store_read;

-- unflushed_timestamp is exactly the update's timestamp.
SET dyntable.read_timestamp = :unflushed;
TABLE batch;
RESET dyntable.read_timestamp;
SELECT dyntable.flush('batch');
SELECT batch_chunks();

-- Read-only, and blind to the transaction's own writes.
BEGIN;
DELETE FROM batch;
SELECT batch_chunks();
SET LOCAL dyntable.enable_dynamic_store_read = off;
INSERT INTO batch VALUES (0);
ROLLBACK;

-- The range ends below at retained_timestamp, and can be empty.
ALTER TABLE batch SET (min_data_ttl = 0);
SELECT dyntable.compact('batch');
SELECT batch_chunks(retained::text), batch_chunks((retained - 1)::text) FROM batch_times;
BEGIN;
TRUNCATE batch;
INSERT INTO batch VALUES (1, 'd');
COMMIT;
SELECT batch_chunks();
SELECT dyntable.flush('batch');
SELECT batch_chunks();

DROP VIEW batch_times;
DROP TABLE batch;
DROP FUNCTION batch_chunks;
