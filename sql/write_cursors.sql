-- A cursor sees the transaction's writes up to its DECLARE, and none after.
CREATE TABLE cur (k int PRIMARY KEY, v int) USING dyntable;
INSERT INTO cur VALUES (1, 1), (2, 2);
BEGIN;
INSERT INTO cur VALUES (3, 3);
DECLARE unread CURSOR FOR SELECT * FROM cur ORDER BY k;
DECLARE begun CURSOR FOR SELECT * FROM cur ORDER BY k;
DECLARE locking CURSOR FOR SELECT * FROM cur ORDER BY k FOR UPDATE;
DECLARE held CURSOR WITH HOLD FOR SELECT * FROM cur ORDER BY k;
FETCH begun;
INSERT INTO cur VALUES (4, 4);
DELETE FROM cur WHERE k = 2;
UPDATE cur SET v = 30 WHERE k = 3;
FETCH ALL FROM unread;
FETCH ALL FROM begun;

-- A locking cursor skips rows changed since, and outlives the savepoint of its first fetch.
SAVEPOINT s;
FETCH locking;
ROLLBACK TO s;
FETCH ALL FROM locking;
UPDATE cur SET k = k + 10;
COMMIT;
FETCH ALL FROM held;
CLOSE held;

DO $$
DECLARE
	r record;
BEGIN
	FOR r IN SELECT * FROM cur ORDER BY k FOR UPDATE LOOP
		UPDATE cur SET k = k + 100 WHERE k = r.k;
	END LOOP;
END $$;
SELECT * FROM cur ORDER BY k;
DROP TABLE cur;
