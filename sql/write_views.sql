-- Writing through views, check options and rules.
\set QUIET off
CREATE TABLE vw (k int PRIMARY KEY, v int) USING dyntable;
CREATE VIEW vw_small AS SELECT v AS amount, k AS id FROM vw WHERE v < 100 WITH CHECK OPTION;
INSERT INTO vw VALUES (9, 900);
INSERT INTO vw_small VALUES (10, 1), (20, 2) RETURNING *;
INSERT INTO vw_small VALUES (300, 3);
UPDATE vw_small SET amount = amount + 1;
UPDATE vw_small SET amount = 100;
INSERT INTO vw_small VALUES (5, 1) ON CONFLICT (id) DO UPDATE SET amount = vw_small.amount + excluded.amount RETURNING *;
INSERT INTO vw_small VALUES (99, 1) ON CONFLICT (id) DO UPDATE SET amount = vw_small.amount + excluded.amount;
INSERT INTO vw_small VALUES (100, 1) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
INSERT INTO vw_small VALUES (1, 1) ON CONFLICT (amount) DO NOTHING;
SELECT * FROM vw_small ORDER BY id FOR UPDATE;
DELETE FROM vw_small WHERE id > 1;

-- A foreign table can have no rules, but the rules of a view can write to it.
CREATE TABLE vw_last (k int PRIMARY KEY, v int) USING dyntable;
CREATE VIEW vw_ruled AS SELECT * FROM vw;
CREATE RULE remember AS ON UPDATE TO vw_ruled DO ALSO
	INSERT INTO vw_last VALUES (OLD.k, OLD.v) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
CREATE RULE forget AS ON DELETE TO vw_ruled DO ALSO DELETE FROM vw_last WHERE k = OLD.k;
UPDATE vw_ruled SET v = v + 1;
UPDATE vw_ruled SET v = v + 1;
DELETE FROM vw_ruled WHERE k = 9;
SELECT * FROM vw FULL JOIN vw_last USING (k);
DROP VIEW vw_small, vw_ruled;
DROP TABLE vw, vw_last;
