-- A COMMIT PREPARED that the server refuses leaves the transaction as it was.
CREATE TABLE promised (k int PRIMARY KEY) USING dyntable;
CREATE ROLE regress_preparer;
CREATE ROLE regress_bystander;
GRANT ALL ON promised TO regress_preparer;

SET ROLE regress_preparer;
BEGIN;
INSERT INTO promised VALUES (1);
PREPARE TRANSACTION 'regress_promise';

\set VERBOSITY sqlstate
COMMIT PREPARED 'regress_unknown';
BEGIN;
COMMIT PREPARED 'regress_promise';
ROLLBACK;
SET ROLE regress_bystander;
COMMIT PREPARED 'regress_promise';
\set VERBOSITY default

RESET ROLE;
SELECT dyntable.generate_timestamp() AS refused \gset
SET ROLE regress_preparer;
SELECT count(*) FROM promised;
COMMIT PREPARED 'regress_promise';
SELECT count(*) FROM promised;
SET dyntable.read_timestamp = :'refused';
SELECT count(*) FROM promised;

RESET dyntable.read_timestamp;
RESET ROLE;
DROP TABLE promised;
DROP ROLE regress_preparer, regress_bystander;
