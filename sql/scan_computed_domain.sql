-- A scan that computes a key column runs no constraint of its domain. A session prepares
-- those once, by whatever search path it has then.
CREATE SCHEMA shadow;
CREATE FUNCTION is_small(n int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT abs(n) < 100';
CREATE DOMAIN small AS int CHECK (is_small(VALUE));
CREATE TABLE spread (h small GENERATED ALWAYS AS (id % 8) STORED, id int, PRIMARY KEY (h, id))
	USING dyntable;
INSERT INTO spread (id) VALUES (1), (15);
CREATE FUNCTION shadow.abs(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	RAISE NOTICE 'the reader''s function is called';
	RETURN 1000;
END $$;

\connect
SET search_path = shadow, pg_catalog, public;
SELECT 1::small;
EXPLAIN (COSTS OFF) SELECT * FROM spread WHERE id = 1;
SELECT * FROM spread WHERE id = 1;

-- A row is found although a later constraint forbids it.
RESET search_path;
ALTER DOMAIN small ADD CHECK (VALUE < 5) NOT VALID;
SELECT * FROM spread WHERE id = 15;

DROP TABLE spread;
DROP DOMAIN small;
DROP FUNCTION is_small, shadow.abs;
DROP SCHEMA shadow;
