-- Only leakproof conditions act ahead of a security barrier.
CREATE FOREIGN TABLE secrets (k text, hidden bool) SERVER dyntable OPTIONS (key 'k');
INSERT INTO secrets VALUES ('open', false), ('other', true);
CREATE VIEW shown WITH (security_barrier) AS SELECT k FROM secrets WHERE NOT hidden;
CREATE FUNCTION leak(text) RETURNS bool LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
  RAISE NOTICE 'saw %', $1;
  RETURN true;
END $$;

CREATE TABLE guarded (k text, hidden bool);
ALTER FOREIGN TABLE secrets INHERIT guarded;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY not_hidden ON guarded USING (NOT hidden);

CREATE ROLE regress_scan_reader;
GRANT SELECT ON shown, guarded TO regress_scan_reader;
SET ROLE regress_scan_reader;
SELECT * FROM secrets WHERE k = 'other';

\set query 'SELECT * FROM shown WHERE k >= ''o'' AND leak(k)'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT * FROM guarded WHERE leak(k) AND k >= ''o'' AND k LIKE ''o%'''
EXPLAIN (COSTS OFF) :query;
:query;

RESET ROLE;
DROP VIEW shown;
DROP FOREIGN TABLE secrets;
DROP TABLE guarded;
DROP FUNCTION leak;
DROP ROLE regress_scan_reader;
