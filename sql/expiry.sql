-- A row expires whole and at once, whether or not compaction has removed it.
CREATE TABLE sessions (id int PRIMARY KEY, note text, ends timestamptz) USING dyntable
	WITH (ttl_column = ends, min_data_ttl = '0');
INSERT INTO sessions VALUES (1, 'past', '2000-01-01'), (2, 'future', '2200-01-01'),
	(3, 'null', NULL), (4, 'always', 'infinity'), (5, 'never', '-infinity'),
	(6, 'before 1970', '1900-01-01'), (7, 'far', '200000-01-01');
SELECT id, note FROM sessions ORDER BY id;
SELECT id, note FROM sessions ORDER BY id DESC;
SELECT id, note FROM sessions WHERE id IN (1, 2, 5);

-- Its key is free, and no statement finds it.
INSERT INTO sessions VALUES (1, 'again', NULL);
INSERT INTO sessions VALUES (2, 'again', NULL);
INSERT INTO sessions VALUES (5, 'inserted', NULL) ON CONFLICT (id) DO NOTHING;
INSERT INTO sessions AS s VALUES (6, 'inserted', NULL)
	ON CONFLICT (id) DO UPDATE SET note = s.note || ' updated';
INSERT INTO sessions VALUES (8, 'past', '2000-01-01');
UPDATE sessions SET ends = NULL WHERE id = 8 RETURNING id;
DELETE FROM sessions WHERE id = 8 RETURNING id;
UPDATE sessions SET id = 8 WHERE id = 7;
SELECT id, note FROM sessions ORDER BY id;

-- The version before it does not come back.
SELECT dyntable.flush('sessions');
UPDATE sessions SET ends = '2000-01-01' WHERE id IN (2, 3);
SELECT array_agg(id ORDER BY id) FROM sessions;
SELECT dyntable.compact('sessions');
SELECT array_agg(id ORDER BY id) FROM sessions;

-- Nor does the row, once the rule is loosened or its column has gone.
UPDATE sessions SET ends = '2000-01-01' WHERE id = 1;
ALTER TABLE sessions SET (ttl_after = '99 years');
INSERT INTO sessions VALUES (9, 'under the new rule', '2000-01-01');
SELECT array_agg(id ORDER BY id) FROM sessions;
ALTER TABLE sessions DROP ends;
ALTER TABLE sessions RENAME ends TO "Ends At";
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'sessions'::regclass;
ALTER TABLE sessions RESET (ttl_column, ttl_after);
ALTER TABLE sessions DROP "Ends At";
SELECT array_agg(id ORDER BY id) FROM sessions;
VACUUM FULL sessions;
SELECT array_agg(id ORDER BY id) FROM sessions;
ALTER TABLE sessions ALTER id TYPE bigint;
SELECT array_agg(id ORDER BY id) FROM sessions;

-- A new rule changes no past answer, and one that is rolled back expires nothing.
ALTER TABLE sessions SET (min_data_ttl = '1 h'), ADD made date DEFAULT '2000-01-01';
INSERT INTO sessions VALUES (10, 'new', '2200-01-01');
SELECT dyntable.generate_timestamp() AS before \gset
BEGIN;
ALTER TABLE sessions SET (ttl_column = made);
ALTER TABLE sessions SET (min_data_ttl = '0');
SELECT dyntable.compact('sessions');
SELECT array_agg(id ORDER BY id) FROM sessions;
ROLLBACK;
SELECT array_agg(id ORDER BY id) FROM sessions;
ALTER TABLE sessions SET (ttl_column = made);
SELECT array_agg(id ORDER BY id) FROM sessions;
ALTER TABLE sessions RESET (ttl_column);
ALTER TABLE sessions DROP made;
SELECT dyntable.compact('sessions');
SELECT array_agg(id ORDER BY id) FROM sessions;
SET dyntable.read_timestamp = :before;
SELECT array_agg(id ORDER BY id) FROM sessions;
RESET dyntable.read_timestamp;
DROP TABLE sessions;

-- The column may be in the key, or in a table without one.
CREATE TABLE readings (sensor text, at timestamp, PRIMARY KEY (sensor, at)) USING dyntable
	WITH (ttl_column = at, ttl_after = '2 days');
CREATE TABLE events (at date) USING dyntable WITH (ttl_column = at, ttl_after = '3 days');
INSERT INTO readings SELECT d || ' days old', now() AT TIME ZONE 'UTC' - d * interval '1 day'
	FROM unnest('{1, 3}'::int[]) d;
INSERT INTO events SELECT current_date - d FROM unnest('{0, 5}'::int[]) d;
SELECT sensor FROM readings;
SELECT count(*) FROM events;
DROP TABLE readings, events;

-- By age. A transaction keeps what it saw.
CREATE TABLE cache (k int PRIMARY KEY) USING dyntable
	WITH (min_data_versions = 0, min_data_ttl = '0', max_data_ttl = '50 ms');
BEGIN;
SELECT count(*) FROM cache;
INSERT INTO cache VALUES (1);
SELECT pg_sleep(0.06);
SELECT count(*) FROM cache;
COMMIT;
SELECT pg_sleep(0.06);
SELECT count(*) FROM cache;
INSERT INTO cache VALUES (1);
DROP TABLE cache;

-- Options that will not do what they seem to, and bad ones.
CREATE TABLE advice (k int PRIMARY KEY, at date) USING dyntable WITH (max_data_ttl = '1 day');
ALTER TABLE advice SET (max_data_ttl = '1 min');
ALTER TABLE advice SET (compression = zstd);
ALTER TABLE advice SET (min_data_versions = 0);
ALTER TABLE advice SET (min_data_ttl = '0');
ALTER TABLE advice SET (max_data_versions = 0);
ALTER TABLE advice SET (ttl_column = at);
ALTER TABLE advice RESET (ttl_column, max_data_ttl), SET (ttl_after = '1 h');
ALTER TABLE advice SET (ttl_column = k);
ALTER TABLE advice SET (ttl_column = nothing);
ALTER TABLE advice SET (ttl_column = 'k, at');
ALTER TABLE advice SET (ttl_column = at);
ALTER TABLE advice ALTER at TYPE text;
ALTER TABLE advice SET (min_data_versions = -1);
ALTER TABLE advice SET (max_obsolete_timestamp_ratio = 1.5);
ALTER TABLE advice SET (max_obsolete_timestamp_ratio = 'NaN');
ALTER TABLE advice SET (auto_compaction_period = '0');
ALTER TABLE advice SET (merge_rows_on_flush = maybe);
DROP TABLE advice;
