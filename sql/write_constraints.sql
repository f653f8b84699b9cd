-- NOT NULL and CHECK hold on every path that writes a row.
\set VERBOSITY sqlstate
CREATE TABLE con (k int PRIMARY KEY, v int NOT NULL CHECK (v >= 0)) USING dyntable;
INSERT INTO con VALUES (1, -5);
INSERT INTO con VALUES (1, NULL);
INSERT INTO con VALUES (NULL, 1);
INSERT INTO con VALUES (1, 5);
UPDATE con SET v = -1;
UPDATE con SET v = NULL;
INSERT INTO con VALUES (1, -1) ON CONFLICT DO NOTHING;
INSERT INTO con VALUES (1, -1) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
INSERT INTO con VALUES (1, 9) ON CONFLICT (k) DO UPDATE SET v = con.v - excluded.v;
INSERT INTO con VALUES (1, 9) ON CONFLICT (k) DO UPDATE SET k = NULL;
\set VERBOSITY default

-- They apply to what a trigger leaves.
CREATE FUNCTION con_negate() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN NEW.v := -NEW.v; RETURN NEW; END $$;
CREATE TRIGGER negate BEFORE INSERT OR UPDATE ON con FOR EACH ROW EXECUTE FUNCTION con_negate();
INSERT INTO con VALUES (2, 2);
INSERT INTO con VALUES (2, -2);
UPDATE con SET v = 3;
SELECT * FROM con ORDER BY k;
DROP TABLE con;
DROP FUNCTION con_negate;

-- NOT NULL with no CHECK beside it.
CREATE TABLE con (k text PRIMARY KEY, v int NOT NULL) USING dyntable;
INSERT INTO con VALUES (NULL, 1);
INSERT INTO con VALUES ('a', NULL);
DROP TABLE con;
