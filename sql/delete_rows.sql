-- DELETE, with joins and RETURNING.
\set QUIET off
CREATE TABLE del (a text, b int, v int, PRIMARY KEY (b, a)) USING dyntable;
INSERT INTO del SELECT 'a' || g, g % 2, g FROM generate_series(1, 8) g;
DELETE FROM del WHERE a = 'a1' AND b = 1 RETURNING *, tableoid::regclass;
DELETE FROM del WHERE a = 'a1' AND b = 1;

-- A row that a join yields twice is deleted once.
DELETE FROM del USING (VALUES (2), (2), (3)) s (n) WHERE v = n;

-- The row to delete survives a sort.
SET enable_hashjoin = off;
SET enable_nestloop = off;
DELETE FROM del USING del other WHERE del.v = other.v + 3 RETURNING del.*, other.a;
RESET enable_hashjoin;
RESET enable_nestloop;

INSERT INTO del VALUES ('a1', 1, 100);
SELECT * FROM del ORDER BY a;
DELETE FROM del;
SELECT count(*) FROM del;
DROP TABLE del;
