-- Writing and locking need the privileges that a heap table asks for, and no more.
\set VERBOSITY sqlstate
\set QUIET off
CREATE ROLE regress_clerk;
CREATE TABLE prv (k int PRIMARY KEY, v int, secret text) USING dyntable;
INSERT INTO prv VALUES (1, 1, 'hidden');
GRANT SELECT (k, v) ON prv TO regress_clerk;

SET ROLE regress_clerk;
INSERT INTO prv VALUES (2, 2);
UPDATE prv SET v = 2;
DELETE FROM prv;
SELECT k FROM prv FOR UPDATE;
RESET ROLE;

GRANT INSERT (k, v), UPDATE (v), DELETE ON prv TO regress_clerk;
SET ROLE regress_clerk;
INSERT INTO prv (k, v) VALUES (2, 2);
UPDATE prv SET v = v + 1;
UPDATE prv SET v = 0 RETURNING secret;
INSERT INTO prv (k, v) VALUES (1, 7) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
INSERT INTO prv (k, v) VALUES (1, 7) ON CONFLICT (k) DO UPDATE SET secret = NULL;
SELECT k FROM prv ORDER BY k FOR UPDATE;
DELETE FROM prv WHERE k = 2;
RESET ROLE;

-- A conflict target reads the key, however it is named.
REVOKE SELECT (k) ON prv FROM regress_clerk;
SET ROLE regress_clerk;
INSERT INTO prv (k, v) VALUES (1, 8) ON CONFLICT (k) DO NOTHING;
INSERT INTO prv (k, v) VALUES (1, 8) ON CONFLICT ON CONSTRAINT prv_pkey DO NOTHING;
RESET ROLE;

SELECT * FROM prv;
DROP TABLE prv;
DROP ROLE regress_clerk;
