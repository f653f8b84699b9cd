-- What follows first.sql and the recorded timestamp.  The tables get newer chunks, then a journal.

\if :writes
SELECT format('UPDATE %I SET note = NULL, wide = -wide WHERE id %% 20 = 1', name),
	format('DELETE FROM %I WHERE id BETWEEN 40 AND 60', name),
	format('UPDATE %I SET id = id + 1000 WHERE id = 7', name)
FROM formats \gexec
UPDATE hunk_rows SET body = document(-id) WHERE id % 7 = 0;
UPDATE hunk_columns SET body = document(-id) WHERE id % 7 = 0;
UPDATE packed SET body = document(-id) WHERE id % 30 = 0;

-- Each step of a patch; and so many deltas that some carry a base.
UPDATE counters SET seen = NULL WHERE id = 1;
UPDATE counters SET seen = 99 WHERE id = 2;
UPDATE counters SET amount = amount + 1 WHERE id = 3;
UPDATE counters SET amount = coalesce(amount, 0) + 2.50 WHERE id > 3;
UPDATE counters SET low = least(low, 40), high = greatest(high, 'x') WHERE id < 5;
UPDATE counters SET low = least(low, 60), high = greatest(high, 'b') WHERE id > 3;
UPDATE counters SET earliest = coalesce(earliest, 1) WHERE id < 5;
UPDATE counters SET earliest = coalesce(earliest, 2), counts = dyntable.dict_sum(counts, '{"a": 2, "b": 1}');
SELECT format('INSERT INTO counters AS c (id, total) VALUES (%s, %s)
	ON CONFLICT (id) DO UPDATE SET total = c.total + excluded.total', 8 + n % 2, n - 30)
FROM generate_series(1, 100) n \gexec

UPDATE indexed SET email = 'new' || id, tags = '{t9}' WHERE id % 6 = 0;
DELETE FROM indexed WHERE id % 10 = 1;
INSERT INTO queue ("$tablet_index", n) SELECT n % 2, n FROM generate_series(40, 59) n;
\endif

-- Stored rows have a column that is gone, and lack one that is new.
ALTER TABLE rows_lz4 DROP narrow, ADD added text DEFAULT 'old';
ALTER TABLE columns_lz4 DROP narrow, ADD added text DEFAULT 'old';

\if :dynamic
ALTER TABLE expiring SET (ttl_after = '1 day');
\endif

\if :stores
SELECT dyntable.register_consumer('queue', 'reader'), dyntable.register_consumer('queue', 'idle', false),
	dyntable.create_producer_session('queue', 'writer');
SELECT dyntable.advance_consumer('queue', 'reader', 0, 12);
SELECT dyntable.flush(table_name) FROM dyntable.tables;

-- So many views that the manifest outgrows the metapage.
SELECT dyntable.reshard('sharded', 120, uniform => true, min_key => 0, max_key => 360);
SELECT dyntable.compact('sharded', 5);

SELECT dyntable.advance_consumer('queue', 'reader', 1, 25), dyntable.trim('queue', 0, 5),
	dyntable.create_producer_session('queue', 'writer');
SELECT dyntable.push_queue('queue', 'writer', 1, 10,
	'[{"$tablet_index": 0, "n": 60}, {"$tablet_index": 1, "n": 61}]');
\endif

\if :dynamic
\else
INSERT INTO queue ("$tablet_index", n) VALUES (0, 60), (1, 61);
CALL finish_twins();
DELETE FROM queue WHERE "$tablet_index" = 0 AND "$row_index" < 5;
\endif

\if :writes
SELECT format('UPDATE %I SET city = ''Quito'' WHERE id %% 45 = 0', name),
	format('DELETE FROM %I WHERE id %% 100 = 21', name),
	format('INSERT INTO %I (prefix, id) VALUES (''k0'', 50)', name)
FROM formats \gexec

-- A record of several pages.
INSERT INTO hunk_rows VALUES (21, repeat(document(21), 60));
UPDATE sharded SET body = 'changed' WHERE id % 50 = 0;
UPDATE counters SET total = total - 5;
UPDATE indexed SET balance = 0, opened = NULL WHERE id % 8 = 0;
UPDATE expiring SET code = id WHERE id < 6;
\endif

\if :stores
-- A record in the journal and a pending chunk, whose transactions never commit.
SET dyntable.fault_injection = 'commit_before_record:error';
\set ON_ERROR_STOP off
DELETE FROM sharded;
\set ON_ERROR_STOP on
RESET dyntable.fault_injection;

BEGIN;
DELETE FROM loaded WHERE id < 10;
PREPARE TRANSACTION 'abandoned';
\endif
