-- INSERT in its several forms, with row counts and RETURNING.
\set QUIET off
CREATE TABLE ins (k int PRIMARY KEY, v text DEFAULT 'default') USING dyntable;
INSERT INTO ins VALUES (1, 'one');
INSERT INTO ins VALUES (3, NULL), (2, DEFAULT) RETURNING *, tableoid::regclass, ins;
INSERT INTO ins SELECT g, g::text FROM generate_series(4, 5) g;
INSERT INTO ins SELECT 6, 'none' WHERE false;

-- A statement does not see the rows that it inserts.
INSERT INTO ins SELECT k + 100, v FROM ins;
SELECT * FROM ins ORDER BY k;

-- A value that is TOASTed in its source outlives the source.
CREATE TABLE ins_source (v text) USING heap;
INSERT INTO ins_source SELECT string_agg(md5(g::text), '') FROM generate_series(1, 10000) g;
INSERT INTO ins SELECT 0, v FROM ins_source;
DROP TABLE ins_source;
SELECT v = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 10000) g) AS intact
FROM ins WHERE k = 0;
DROP TABLE ins;
