-- A scan decodes the columns that the query needs, and has no system column but tableoid.
CREATE FOREIGN TABLE cols (x text, gone int, k int, y text) SERVER dyntable OPTIONS (key 'k');
INSERT INTO cols VALUES ('a', 0, 1, 'p'), (NULL, 0, 2, 'q');
SELECT dyntable.flush('cols');
ALTER FOREIGN TABLE cols DROP COLUMN gone, ADD COLUMN z int DEFAULT 7;
INSERT INTO cols VALUES ('c', 3, NULL, 8);

SELECT count(*) FROM cols;
SELECT x FROM cols WHERE k > 1;
SELECT x FROM cols WHERE z = 7 ORDER BY y DESC;
SELECT cols FROM cols;
SELECT k FROM cols WHERE cols IS NOT NULL;
SELECT tableoid::regclass, k FROM cols WHERE k = 1;

SELECT ctid FROM cols;
SELECT k FROM cols WHERE xmin = '1';
\set VERBOSITY terse
SELECT xmax FROM cols;
SELECT count(cmin) FROM cols;
SELECT k FROM (SELECT k, cmax FROM cols) s WHERE cmax = '0';
SELECT k FROM cols ORDER BY ctid;
SELECT 1 FROM cols a JOIN cols b ON a.ctid = b.ctid;
UPDATE cols SET x = 'z' WHERE ctid = '(0,1)';
DELETE FROM cols WHERE ctid = ANY ('{"(0,1)"}');

-- Row locks use the ctid internally, which does not make it available.
SELECT k FROM cols WHERE k = 1 FOR UPDATE;
SELECT k, ctid FROM cols WHERE k = 1 FOR UPDATE;
SELECT k FROM cols WHERE ctid = '(0,1)' FOR UPDATE;
SELECT k FROM cols, LATERAL (SELECT cols.ctid OFFSET 0) s FOR UPDATE OF cols;

-- The same through a parent that also has heap rows.
CREATE TABLE cols_parent (k int);
INSERT INTO cols_parent VALUES (0);
ALTER FOREIGN TABLE cols INHERIT cols_parent;
SELECT ctid FROM cols_parent;
SELECT k FROM cols_parent WHERE k < 2 FOR SHARE;
CREATE TABLE cols_target AS SELECT 1 AS k;
UPDATE cols_target t SET k = 5 FROM cols_parent p WHERE p.k = t.k RETURNING t.k;
UPDATE cols_target t SET k = 6 FROM cols_parent p RETURNING p.ctid;

DROP FOREIGN TABLE cols;
DROP TABLE cols_parent, cols_target;
