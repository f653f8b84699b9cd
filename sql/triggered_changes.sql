-- A statement fails if its own triggers or functions change a row that it is to change.
\set VERBOSITY terse
CREATE TABLE tch (k int PRIMARY KEY, v int) USING dyntable;
INSERT INTO tch VALUES (1, 1), (2, 2);
CREATE FUNCTION tch_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF pg_trigger_depth() = 1 THEN
		EXECUTE current_setting('tch.command') USING OLD.k;
	END IF;
	RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER run BEFORE UPDATE OR DELETE ON tch FOR EACH ROW EXECUTE FUNCTION tch_run();

-- The row itself
SET tch.command = 'UPDATE tch SET v = 0 WHERE k = $1';
UPDATE tch SET v = 5;
DELETE FROM tch;
INSERT INTO tch VALUES (1, 5) ON CONFLICT (k) DO UPDATE SET v = 5;
SET tch.command = 'DELETE FROM tch WHERE k = $1';
UPDATE tch SET v = 5;

-- A row still to come
SET tch.command = 'UPDATE tch SET v = 0 WHERE k = $1 + 1';
UPDATE tch SET v = 5;
DELETE FROM tch;

-- Rows already done, and new rows, are fair game.
SET tch.command = 'UPDATE tch SET v = v + 100 WHERE k = $1 - 1';
UPDATE tch SET v = 5;
SET tch.command = 'INSERT INTO tch VALUES ($1 + 10, 0)';
UPDATE tch SET v = v + 1;
SELECT * FROM tch ORDER BY k;

-- So is everything for an AFTER trigger.
DROP TRIGGER run ON tch;
CREATE TRIGGER run AFTER UPDATE ON tch FOR EACH ROW EXECUTE FUNCTION tch_run();
SET tch.command = 'UPDATE tch SET v = -v WHERE k = $1';
UPDATE tch SET v = k;
SELECT * FROM tch ORDER BY k;
DROP TRIGGER run ON tch;

CREATE FUNCTION tch_touch(key int) RETURNS int LANGUAGE sql
	AS 'UPDATE tch SET v = 0 WHERE k = key RETURNING v';
UPDATE tch SET v = tch_touch(k);
DELETE FROM tch WHERE tch_touch(k) = 0;

-- FOR UPDATE skips such a row.
SELECT k FROM tch WHERE tch_touch(2) = 0 ORDER BY k FOR UPDATE;
DROP TABLE tch;
DROP FUNCTION tch_run, tch_touch;
