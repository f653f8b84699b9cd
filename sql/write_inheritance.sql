-- UPDATE, DELETE and row locks reach dynamic children through a heap parent.
\set QUIET off
CREATE TABLE inh (k int NOT NULL, v int) USING heap;
CREATE TABLE inh_child (extra text, v int, k int PRIMARY KEY) USING dyntable;
ALTER TABLE inh_child INHERIT inh;
INSERT INTO inh VALUES (1, 1);
INSERT INTO inh_child VALUES ('a', 10, 1), ('b', 20, 2);
UPDATE inh SET v = v + 1, k = k + 10 RETURNING tableoid::regclass, *;
SELECT * FROM inh ORDER BY v FOR UPDATE;
DELETE FROM inh WHERE k = 11 RETURNING tableoid::regclass, *;
SELECT * FROM inh_child;
DROP TABLE inh_child, inh;
