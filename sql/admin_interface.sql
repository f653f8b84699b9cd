-- What the extension's script promises the planner, and gives to every role.
SELECT p.proname, count(*) AS overloads, p.provolatile, p.proparallel, p.proisstrict
FROM pg_proc p
WHERE p.pronamespace = 'dyntable'::regnamespace AND (p.provolatile = 'i' OR p.proparallel <> 'u')
GROUP BY 1, 3, 4, 5 ORDER BY 1;

SELECT count(*) AS security_definers FROM pg_proc
WHERE pronamespace = 'dyntable'::regnamespace AND prosecdef;

SELECT c.relname, string_agg(a.privilege_type, ', ' ORDER BY a.privilege_type) AS public_may
FROM pg_class c LEFT JOIN aclexplode(c.relacl) a ON a.grantee = 0
WHERE c.relnamespace = 'dyntable'::regnamespace AND c.relkind <> 'i'
GROUP BY 1 ORDER BY 1;

-- A unique constraint works where functions are not public by default.
BEGIN;
DROP EXTENSION dyntable_fdw;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
CREATE EXTENSION dyntable_fdw;
CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE CHECK (v > 0)) USING dyntable;
CREATE ROLE regress_writer;
GRANT INSERT, SELECT ON t TO regress_writer;
SET LOCAL ROLE regress_writer;
INSERT INTO t VALUES (1, 1) RETURNING *;
ROLLBACK;
