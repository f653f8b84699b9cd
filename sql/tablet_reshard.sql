CREATE TABLE t (k int, s text, v text, PRIMARY KEY (k, s)) USING dyntable
	WITH (block_size = '1kB', min_data_ttl = '1 day');
CREATE VIEW layout AS
SELECT table_name, string_agg(pivot_key::text, ' ' ORDER BY tablet_index) AS pivots
FROM dyntable.tablets GROUP BY table_name;
INSERT INTO t SELECT g, 'x', md5(g::text) FROM generate_series(1, 300) g;
SELECT dyntable.flush('t');
SELECT dyntable.generate_timestamp() AS before \gset
DELETE FROM t WHERE k % 10 = 0;

-- Tablets share the chunk, and nothing is written.
SELECT chunk_id AS chunk FROM dyntable.chunks \gset
SELECT dyntable.reshard('t', pivot_keys => '[[100], [200, "x"]]');
SELECT tablet_index, chunk_id = :chunk AS is_shared, min_key, max_key FROM dyntable.chunks ORDER BY 1;
SELECT tablet_count, chunk_count, compacted_bytes FROM dyntable.tables;
SELECT count(*), (SELECT count(*) FROM dyntable.as_of(NULL::t, :before)) AS before FROM t;
SELECT array(SELECT k FROM t WHERE k BETWEEN 98 AND 102 ORDER BY k DESC) AS backward;

-- Bad pivots change nothing.
SELECT dyntable.reshard('t', pivot_keys => '[[], [100], [200]]');
SELECT dyntable.reshard('t', pivot_keys => '[[101]]', first_tablet => 1, last_tablet => 1);
SELECT dyntable.reshard('t', pivot_keys => '[[100], [200]]', first_tablet => 1, last_tablet => 1);
SELECT dyntable.reshard('t', pivot_keys => '[[5], [5]]');
SELECT dyntable.reshard('t', pivot_keys => '[[5, "a", 1]]');
SELECT dyntable.reshard('t', pivot_keys => '[[5], [6, 7]]');
SELECT dyntable.reshard('t', pivot_keys => '[[null]]');
SELECT dyntable.reshard('t', pivot_keys => '[[1.5]]');
SELECT dyntable.reshard('t', pivot_keys => '[5]');
SELECT dyntable.reshard('t', pivot_keys => '5');
SELECT dyntable.reshard('t', jsonb_build_array(jsonb_build_array(1, repeat('x', 9000))));
SELECT dyntable.reshard('t', jsonb_agg(ARRAY[g])) FROM generate_series(1, 1000) g;
SELECT dyntable.reshard('t', 0);
SELECT dyntable.reshard('t', 999, 0, 0);
SELECT dyntable.reshard('t', 2, first_tablet => 3);
SELECT dyntable.reshard('t', 2, 2, 1);
SELECT dyntable.reshard('t', NULL::bigint);
SELECT dyntable.reshard('t', 2, max_key => 5);
SELECT dyntable.reshard('t', 2, 1, uniform => true);
SELECT dyntable.reshard('t', 9, uniform => true, min_key => 1, max_key => 8);
SELECT dyntable.reshard('t', 9, uniform => true, max_key => 5000000000);
TABLE layout;
SELECT dyntable.reshard('t', pivot_keys => '[[100], [150], [200]]', first_tablet => 1);
TABLE layout;

-- By count, from one small chunk.
SELECT dyntable.reshard('t', 1), dyntable.compact('t'), dyntable.reshard('t', 5), dyntable.compact('t');
SELECT count(*), max(uncompressed_bytes) < 1.15 * min(uncompressed_bytes) AS is_even FROM dyntable.tablets;
SELECT dyntable.reshard('t', 3, 1, 2);
SELECT tablet_count FROM dyntable.tables;

-- A cursor goes on, own rows stay, and a rollback does not undo it.
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
INSERT INTO t SELECT g % 300, 'own' || g, repeat('v', 100) FROM generate_series(1, 3000) g;
DECLARE c SCROLL CURSOR FOR SELECT k, s FROM t WHERE s = 'x';
MOVE 88 IN c;
SELECT dyntable.reshard('t', 4, uniform => true, min_key => 0, max_key => 399), dyntable.compact('t');
FETCH 3 FROM c;
SELECT count(*) FROM t;
ROLLBACK;
SELECT pivots, (SELECT count(*) FROM t), (SELECT count(*) FROM dyntable.as_of(NULL::t, :before)) AS before
FROM layout;
SELECT * FROM dyntable.verify('t');

-- Cells
SELECT dyntable.move_tablet('t', i, i / 3) FROM generate_series(0, 3) i;
SELECT dyntable.move_tablet('t', 4, 0);
SELECT dyntable.move_tablet('t', 0, 2);
SELECT cell, tablet_count FROM dyntable.cells ORDER BY 1;

-- Pivots and cells outlast what replaces the file, unless the key changes.
VACUUM FULL "t$storage";
ALTER TABLE t SET TABLESPACE pg_default, ALTER v TYPE bytea USING v::bytea;
SELECT count(*) FROM t;
TRUNCATE t;
SELECT tablet_index, pivot_key, cell FROM dyntable.tablets;
ALTER TABLE t ALTER k TYPE int2;
TABLE layout;

-- Uniform pivots. An empty table gets them unasked.
SELECT dyntable.reshard('t', 5);
TABLE layout;
ALTER TABLE t ALTER k TYPE int8;
SELECT dyntable.reshard('t', 5, uniform => true);
TABLE layout;
ALTER TABLE t ALTER k TYPE float8;
SELECT dyntable.reshard('t', 2, uniform => true);
INSERT INTO t VALUES (1, ''), ('NaN', '');
SELECT dyntable.reshard('t', 3);
TABLE layout;
DROP TABLE t;

-- A deleted key stays in the shared chunk, but does not come back.
CREATE TABLE t (k int PRIMARY KEY) USING dyntable WITH (min_data_ttl = '0');
INSERT INTO t VALUES (0), (1), (2);
SELECT dyntable.flush('t'), dyntable.reshard('t', pivot_keys => '[[1], [2]]');
DELETE FROM t WHERE k = 1;
SELECT dyntable.compact('t', 1);
SELECT dyntable.reshard('t', 1);
SELECT min_key, max_key, count(*) OVER (PARTITION BY chunk_id) AS views FROM dyntable.chunks ORDER BY 1;
TABLE t;
SELECT * FROM t WHERE k = 1;
DROP TABLE t;

-- At creation
CREATE TABLE t (k int2 PRIMARY KEY) USING dyntable WITH (tablet_count = 2);
CREATE TABLE words (k text PRIMARY KEY) USING dyntable WITH (tablet_count = 2);
CREATE FOREIGN TABLE mixed (b bool, d date, n numeric, u bytea, PRIMARY KEY (b, d, n, u)) SERVER dyntable
	OPTIONS (pivot_keys '[[false, "infinity", -1.50, "\\x00ff"], [true]]');
SELECT table_name, pivots, ftoptions FROM layout JOIN pg_foreign_table ON ftrelid = table_name ORDER BY 1;
ALTER TABLE t SET (tablet_count = 3);
ALTER TABLE t SET (tablet_count = 1001);
ALTER TABLE t SET (pivot_keys = '[[1]]');
CREATE TABLE log (k int) USING dyntable WITH (pivot_keys = '[[1]]');
CREATE TABLE log (k int) USING dyntable;
SELECT dyntable.reshard('log', 2), dyntable.move_tablet('log', 1, 1);
SELECT tablet_index, cell FROM dyntable.tablets WHERE table_name = 'log'::regclass;
SELECT dyntable.reshard('log', pivot_keys => '[]');
CREATE TABLE plain (k int PRIMARY KEY);
SELECT count(*) > 0 AS converted FROM dyntable.make_dynamic('plain', '{"pivot_keys": [[7]]}');
SELECT pivots FROM layout WHERE table_name = 'plain'::regclass;

-- Only the owner reshards, and only readers of the key see pivots.
CREATE ROLE regress_watcher IN ROLE pg_read_all_stats;
GRANT SELECT (k) ON t TO regress_watcher;
GRANT SELECT (b, d, n) ON mixed TO regress_watcher;
SET ROLE regress_watcher;
SELECT table_name, pivot_key FROM dyntable.tablets
WHERE tablet_index = 1 AND table_name IN ('t'::regclass, 'mixed') ORDER BY 1;
SELECT dyntable.reshard('t', 1);
SELECT dyntable.move_tablet('t', 0, 0);
SELECT dyntable.compact('t', 0);
RESET ROLE;
BEGIN READ ONLY;
SELECT dyntable.reshard('t', 1);
ROLLBACK;

DROP VIEW layout;
DROP TABLE t, words, mixed, log, plain;
DROP ROLE regress_watcher;
