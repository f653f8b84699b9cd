-- Writes to dynamic and heap tables commit or vanish together.
CREATE TABLE atom (k int PRIMARY KEY) USING dyntable;
CREATE TABLE atom_heap (k int UNIQUE DEFERRABLE INITIALLY DEFERRED) USING heap;
CREATE VIEW atom_counts AS
	SELECT (SELECT count(*) FROM atom) AS dynamic, (SELECT count(*) FROM atom_heap) AS heap;

BEGIN;
INSERT INTO atom SELECT generate_series(1, 5000);
INSERT INTO atom_heap VALUES (1);
TABLE atom_counts;
ROLLBACK;
TABLE atom_counts;

-- A failure at commit
BEGIN;
INSERT INTO atom VALUES (1);
INSERT INTO atom_heap VALUES (1), (1);
COMMIT;
TABLE atom_counts;

-- A write at commit
CREATE FUNCTION atom_mirror() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN INSERT INTO atom VALUES (NEW.k); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER mirror AFTER INSERT ON atom_heap DEFERRABLE INITIALLY DEFERRED
	FOR EACH ROW EXECUTE FUNCTION atom_mirror();
INSERT INTO atom_heap VALUES (1);
TABLE atom_counts;

-- A procedure that commits and rolls back as it goes
DO $$
BEGIN
	FOR i IN 2..5 LOOP
		DELETE FROM atom WHERE k = i;
		INSERT INTO atom_heap VALUES (i);
		SET CONSTRAINTS ALL IMMEDIATE;
		IF i % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
	END LOOP;
END $$;
SELECT * FROM atom FULL JOIN atom_heap h ON atom.k = h.k ORDER BY 1;
DROP VIEW atom_counts;
DROP TABLE atom, atom_heap;
DROP FUNCTION atom_mirror;
