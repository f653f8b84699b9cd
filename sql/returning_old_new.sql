-- RETURNING OLD and NEW. Servers before 18 lack them, and skip this test.
SELECT current_setting('server_version_num')::int < 180000 AS skip \gset
\if :skip
\echo skipped: this server has no RETURNING OLD
\quit
\endif
CREATE TABLE ron (k int PRIMARY KEY, v text) USING dyntable;
INSERT INTO ron VALUES (1, 'a'), (2, 'b') RETURNING old, new;
UPDATE ron SET k = 3, v = 'c' WHERE k = 2 RETURNING old, new;
INSERT INTO ron VALUES (0, 'x'), (1, 'x'), (2, 'x'), (3, 'x')
	ON CONFLICT (k) DO UPDATE SET v = excluded.v
	RETURNING old, old.v, old.tableoid::regclass, (SELECT old.k) AS nested, new;
CREATE VIEW ron_view AS SELECT k, 'row ' || v AS label, v FROM ron;
INSERT INTO ron_view (k, v) VALUES (3, 'y'), (4, 'y') ON CONFLICT (k) DO UPDATE SET v = excluded.v
	RETURNING old.label, new.label;
DELETE FROM ron WHERE k = 1 RETURNING old, new;
UPDATE ron SET v = v RETURNING old.xmax;
DROP VIEW ron_view;
DROP TABLE ron;
