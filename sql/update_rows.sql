-- UPDATE, of the key too.
\set QUIET off
CREATE TABLE upd (k int PRIMARY KEY, gone int, v int, note text) USING dyntable;
ALTER TABLE upd DROP COLUMN gone;
INSERT INTO upd SELECT g, g * 10, 'n' || g FROM generate_series(1, 4) g;
UPDATE upd SET v = v + 1 WHERE k = 2 RETURNING *;
UPDATE upd SET (v, note) = (SELECT 0, NULL) WHERE v >= 40 RETURNING *;
UPDATE upd SET v = 0 WHERE k = 99;

-- A row that moves ahead of the scan is not met again.
UPDATE upd SET k = k + 10;
UPDATE upd SET k = 12 WHERE k = 11;
UPDATE upd SET k = 20;
UPDATE upd SET k = NULL WHERE k = 11;

-- Each row takes the key that the one before it gave up.
UPDATE upd SET k = k - 1;
SELECT * FROM upd ORDER BY k;

-- A row that a join yields twice is updated once.
UPDATE upd SET v = v + n FROM (VALUES (10, 5), (10, 5), (11, 5)) s (id, n) WHERE k = id;
UPDATE upd SET k = k + n FROM (VALUES (10, 50), (10, 50)) s (id, n) WHERE k = id RETURNING upd.*, n;
SELECT * FROM upd ORDER BY k;
DROP TABLE upd;

-- An equal key is the same key, however it is written.
CREATE TABLE upd (k numeric PRIMARY KEY) USING dyntable;
INSERT INTO upd VALUES (2.5);
UPDATE upd SET k = 2.500;
SELECT * FROM upd;
DROP TABLE upd;
