-- Savepoints and exception blocks undo their own writes, and no others.
CREATE TABLE sav (k int PRIMARY KEY, v int) USING dyntable;
BEGIN;
INSERT INTO sav VALUES (1, 1);
SAVEPOINT a;
SAVEPOINT b;
UPDATE sav SET v = 2;
RELEASE b;
SELECT v FROM sav;
ROLLBACK TO a;
DO $$ BEGIN INSERT INTO sav VALUES (5, 5), (1, 1); EXCEPTION WHEN unique_violation THEN NULL; END $$;
COMMIT;
SELECT * FROM sav;

-- An undone delete takes its key back; an undone insert or move gives it up.
BEGIN;
SAVEPOINT a;
DELETE FROM sav;
INSERT INTO sav VALUES (1, 10), (2, 20);
UPDATE sav SET k = 3 WHERE k = 2;
ROLLBACK TO a;
INSERT INTO sav VALUES (1, 0), (2, 2), (3, 3) ON CONFLICT DO NOTHING RETURNING *;
COMMIT;

-- Every third round of a loop fails after writing.
DO $$
BEGIN
	FOR i IN 1..300 LOOP
		BEGIN
			UPDATE sav SET v = v + 1 WHERE k = 1;
			INSERT INTO sav VALUES (100 + i, i);
			PERFORM 1 / (i % 3);
		EXCEPTION WHEN division_by_zero THEN NULL;
		END;
	END LOOP;
END $$;
SELECT count(*), (SELECT v FROM sav WHERE k = 1) FROM sav WHERE k > 100;
DROP TABLE sav;
