-- Cursors see the rows as they were at DECLARE, and scroll.
CREATE FOREIGN TABLE cursed (k int, v int) SERVER dyntable OPTIONS (key 'k');
BEGIN;
INSERT INTO cursed VALUES (1, 1);
DECLARE c CURSOR FOR SELECT k FROM cursed ORDER BY k;
INSERT INTO cursed VALUES (2, 2);
FETCH ALL FROM c;
CLOSE c;

-- Nor does a statement see its own writes.
UPDATE cursed SET k = k + 10 WHERE k > 0 RETURNING k;
INSERT INTO cursed SELECT k + 100, v FROM cursed RETURNING k;
COMMIT;

BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT * FROM cursed WHERE k > 11 ORDER BY k DESC;
DECLARE held CURSOR WITH HOLD FOR SELECT * FROM cursed WHERE k IN (11, 12, 112);
FETCH 1 FROM c;
FETCH 1 FROM held;
DELETE FROM cursed;
SELECT dyntable.compact('cursed');
FETCH LAST FROM c;
FETCH BACKWARD ALL FROM c;
FETCH ABSOLUTE 2 FROM c;
COMMIT;
FETCH ALL FROM held;
CLOSE held;

-- The read timestamp is that of DECLARE too.
INSERT INTO cursed VALUES (1, 1);
SELECT dyntable.generate_timestamp() AS before \gset
UPDATE cursed SET v = 2;
BEGIN;
DECLARE present CURSOR FOR SELECT v FROM cursed;
SET LOCAL dyntable.read_timestamp = :before;
DECLARE past CURSOR FOR SELECT v FROM cursed WHERE k = 1;
FETCH ALL FROM present;
RESET dyntable.read_timestamp;
FETCH ALL FROM past;
COMMIT;
DROP FOREIGN TABLE cursed;
