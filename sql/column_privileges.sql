-- Columns are masked with grants and views, and encrypted with pgcrypto. Nothing gives them away.
CREATE EXTENSION pgcrypto;
CREATE ROLE regress_keeper;
CREATE ROLE regress_analyst;
CREATE ROLE regress_monitor IN ROLE pg_read_all_stats;
CREATE SCHEMA vault AUTHORIZATION regress_keeper;
GRANT USAGE ON SCHEMA vault TO PUBLIC;
GRANT USAGE ON FOREIGN SERVER dyntable TO regress_keeper;
SET search_path = vault, public;

SET ROLE regress_keeper;
CREATE TABLE people (id int PRIMARY KEY, city text, salary int, phone text, card bytea) USING dyntable
  WITH (optimize_for = scan, row_index_stride = 16, bloom_filter_columns = 'phone');
INSERT INTO people SELECT g, 'city ' || g % 2, 1000 + g, '555-01' || 10 + g,
  pgp_sym_encrypt('4000-' || g, 'passphrase', 's2k-mode=1') FROM generate_series(1, 64) g;
SELECT dyntable.compact('people');
ANALYZE people;
GRANT SELECT (id, city, card) ON people TO regress_analyst;
CREATE VIEW masked WITH (security_barrier) AS
SELECT id, overlay(phone PLACING '**' FROM 7) AS phone, salary FROM people WHERE city = 'city 0';
GRANT SELECT ON masked TO regress_analyst;
CREATE VIEW shown AS SELECT column_name, left(min_value, 8) AS min_value, sum
FROM dyntable.chunk_columns WHERE table_name = 'people'::regclass AND column_name <> 'card';
GRANT SELECT ON shown TO PUBLIC;
TABLE shown;

SET ROLE regress_analyst;
SELECT salary FROM people;
EXPLAIN ANALYZE SELECT id FROM people WHERE phone = '555-0111';
SELECT * FROM masked WHERE id = 2;
SELECT pgp_sym_decrypt(card, 'passphrase') FROM people WHERE id = 2;
SELECT pgp_sym_decrypt(card, 'guess') FROM people WHERE id = 2;

-- Our views show such a role nothing.
TABLE shown;
SELECT column_name FROM dyntable.columns WHERE table_name = 'people'::regclass ORDER BY 1;
SELECT attname FROM pg_stats WHERE tablename = 'people' ORDER BY 1;
SELECT min_key, max_key FROM dyntable.chunks WHERE table_name = 'people'::regclass;

-- A condition on a masked value asks no filter about the real one.
CREATE FUNCTION pg_temp.skipped(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN (SELECT sum(value::int) FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Strides Read"))') scan,
    jsonb_each_text(scan) WHERE key LIKE 'Strides Skipped%');
END $$;
SELECT pg_temp.skipped($$SELECT * FROM masked WHERE phone = '555-0112'$$) AS present,
  pg_temp.skipped($$SELECT * FROM masked WHERE phone = '555-0999'$$) AS absent,
  pg_temp.skipped($$SELECT * FROM masked WHERE salary > 1060$$) AS by_a_shown_column;

-- A monitor sees the columns that it may read, without their values.
SET ROLE regress_monitor;
TABLE shown;
SET ROLE regress_keeper;
GRANT SELECT (id, city) ON people TO regress_monitor;
SET ROLE regress_monitor;
TABLE shown;

RESET ROLE;
RESET search_path;
SET client_min_messages = warning;
DROP OWNED BY regress_keeper, regress_analyst CASCADE;
DROP ROLE regress_keeper, regress_analyst, regress_monitor;
DROP EXTENSION pgcrypto;
