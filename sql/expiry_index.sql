-- An index entry expires with its row.
CREATE TABLE tokens (id int PRIMARY KEY, token text UNIQUE, owner int, ends date) USING dyntable
	WITH (min_data_ttl = '0');
CREATE INDEX tokens_owner ON tokens (owner);
INSERT INTO tokens VALUES (1, 'a', 10, '2000-01-01'), (2, 'b', 10, '2200-01-01'), (3, 'c', 30, NULL);
CREATE VIEW entries AS SELECT
	(SELECT count(*) FROM dyntable.read_index('tokens_owner')) AS entries,
	(SELECT array_agg(id ORDER BY id) FROM tokens WHERE owner = 10) AS of_owner,
	(SELECT count(*) FROM dyntable.verify('tokens')) AS problems;

-- Also those from before the rule.
ALTER TABLE tokens SET (ttl_column = ends);
TABLE entries;
INSERT INTO tokens VALUES (4, 'a', 10, NULL);
INSERT INTO tokens VALUES (5, 'b', 10, NULL);

-- An update of the time alone counts, either way.
UPDATE tokens SET ends = '2000-01-01' WHERE id = 2;
INSERT INTO tokens VALUES (5, 'b', 50, NULL) ON CONFLICT (token) DO UPDATE SET owner = 0;
INSERT INTO tokens VALUES (2, 'd', 20, NULL);
SELECT id, token, owner FROM tokens ORDER BY id;
TABLE entries;

-- A looser rule brings no entry back, and compaction removes them.
UPDATE tokens SET ends = '2000-01-01' WHERE id = 4;
ALTER TABLE tokens SET (ttl_after = '99 years');
INSERT INTO tokens VALUES (6, 'a', 10, '2000-01-01');
INSERT INTO tokens VALUES (7, 'a', 10, NULL);
TABLE entries;
SELECT dyntable.compact('tokens');
TABLE entries;
SELECT flushed_row_count FROM dyntable.tablet_status('tokens_owner');
ALTER TABLE tokens RESET (ttl_column, ttl_after);
TABLE entries;
DROP TABLE tokens CASCADE;

-- By age. Rows expire when the age is cut to a time between two writes.
CREATE TABLE cache (k int PRIMARY KEY, name text, hits int) USING dyntable
	WITH (min_data_versions = 0, min_data_ttl = '0', max_data_ttl = '1 h');
CREATE UNIQUE INDEX kept_up ON cache (name);
INSERT INTO cache VALUES (1, 'idle', 0), (2, 'updated', 0), (3, 'upserted', 0);
SELECT clock_timestamp() AS between \gset
SELECT pg_sleep(0.3);
UPDATE cache SET hits = 1 WHERE k = 2;
INSERT INTO cache VALUES (3, 'upserted', 1) ON CONFLICT (k) DO UPDATE SET hits = excluded.hits;
CREATE UNIQUE INDEX built ON cache (upper(name));
CREATE FUNCTION names() RETURNS TABLE (rows text[], kept_up bigint, built bigint, problems bigint)
	LANGUAGE sql AS $$ SELECT (SELECT array_agg(name ORDER BY k) FROM cache),
		(SELECT count(*) FROM dyntable.read_index('kept_up')),
		(SELECT count(*) FROM dyntable.read_index('built')),
		(SELECT count(*) FROM dyntable.verify('cache')) $$;
BEGIN;
SELECT FROM dyntable.set_options('cache',
	jsonb_build_object('max_data_ttl', clock_timestamp() - :'between'));
SELECT * FROM names();
INSERT INTO cache VALUES (4, 'idle', 0);
INSERT INTO cache VALUES (5, 'updated', 0);
ROLLBACK;
SELECT * FROM names();

-- A row's age counts from the commit, also for the entries of a build before it.
BEGIN;
INSERT INTO cache VALUES (6, 'late', 0);
REINDEX INDEX built;
SELECT pg_sleep(0.3);
COMMIT;
BEGIN;
ALTER TABLE cache SET (max_data_ttl = '0.3 s');
SELECT * FROM names();
COMMIT;
DROP FUNCTION names;
DROP TABLE cache;

-- A row that is committed with the build of its index is a conflict like any other.
BEGIN;
CREATE TABLE loaded (k int PRIMARY KEY, u int, hits int, ends date) USING dyntable
	WITH (ttl_column = ends);
INSERT INTO loaded VALUES (1, 1, 0), (2, 2, 0);
CREATE UNIQUE INDEX ON loaded (u);
INSERT INTO loaded VALUES (3, 1, 0) ON CONFLICT DO NOTHING;
COMMIT;
INSERT INTO loaded VALUES (4, 2, 0) ON CONFLICT (u) DO UPDATE SET hits = 1;
TABLE loaded;
DROP TABLE loaded;

-- A new rule rebuilds an index that the transaction has written, and can be rolled back.
CREATE TABLE late (k int PRIMARY KEY, u int UNIQUE, ends date) USING dyntable;
BEGIN;
INSERT INTO late VALUES (1, 1, '2000-01-01');
SAVEPOINT rule;
ALTER TABLE late SET (ttl_column = ends);
ROLLBACK TO rule;
COMMIT;
SELECT * FROM dyntable.read_index('late_u_key');
DROP TABLE late;

-- Entries in a new file would age from PREPARE, and their rows from the commit.
CREATE TABLE aging (k int PRIMARY KEY, v int) USING dyntable WITH (min_data_versions = 0);
BEGIN;
INSERT INTO aging VALUES (1, 1);
CREATE INDEX ON aging (v);
PREPARE TRANSACTION 'aging';
SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE gid = 'aging' \gexec
DROP TABLE aging;
