-- FOR UPDATE finds each row again, in any order, after the keys have gone to a file.
CREATE TABLE many (k text PRIMARY KEY, n int) USING dyntable;
INSERT INTO many SELECT repeat('k', g % 50) || g, g FROM generate_series(1, 10000) g;
SET work_mem = '64kB';
SELECT count(*), count(DISTINCT k), sum(n)
FROM (SELECT * FROM many ORDER BY md5(k) FOR UPDATE) s;
SELECT count(*) FROM (SELECT * FROM many a JOIN many b ON a.n = 10001 - b.n FOR SHARE) s;

-- The file is closed with a query that stops early or fails.
SELECT n FROM many ORDER BY n DESC LIMIT 1 FOR UPDATE;
SELECT sum(1 / (n - 9999)) FROM (SELECT n FROM many ORDER BY n FOR UPDATE) s;
DROP TABLE many;
