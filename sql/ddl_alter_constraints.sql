CREATE TABLE checked (id int PRIMARY KEY, v int) USING dyntable;
INSERT INTO checked VALUES (1, 5), (2, NULL);

ALTER TABLE checked ALTER v SET NOT NULL;
ALTER TABLE checked ADD CHECK (v > 100);
ALTER TABLE checked ADD w int DEFAULT 1 CHECK (w > 1);
ALTER TABLE checked ADD CONSTRAINT positive CHECK (v > 0);
ALTER TABLE checked ADD CONSTRAINT large CHECK (v > 100) NOT VALID;
ALTER TABLE checked VALIDATE CONSTRAINT large;

-- A rewrite keeps rows that only an unvalidated constraint forbids.
ALTER TABLE checked ALTER v TYPE bigint;
ALTER TABLE checked ALTER v TYPE int USING -v;

-- Validation sees the transaction's own changes.
BEGIN;
UPDATE checked SET v = 200;
ALTER TABLE checked VALIDATE CONSTRAINT large, ALTER v SET NOT NULL;
COMMIT;
INSERT INTO checked VALUES (3, NULL);

-- A column that takes a dropped one's name is checked afresh.
ALTER TABLE checked DROP v, ADD v int NOT NULL;
DROP TABLE checked;

-- Domains and composite types
CREATE DOMAIN amount AS int DEFAULT 3;
CREATE DOMAIN required AS int NOT NULL;
CREATE TYPE pair AS (x int, y int);
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE typed (id mood PRIMARY KEY, a amount, p pair) USING dyntable;
INSERT INTO typed VALUES ('sad', 5, '(1,2)'), ('glad', NULL, NULL);
\set VERBOSITY sqlstate
ALTER DOMAIN amount ADD CHECK (VALUE > 10);
ALTER DOMAIN amount SET NOT NULL;
ALTER TYPE pair ALTER ATTRIBUTE x TYPE text;
\set VERBOSITY default
ALTER TABLE typed ADD r required;
ALTER TABLE typed ADD b amount, ADD c amount DEFAULT NULL, ADD r required DEFAULT 8;
ALTER TYPE pair ADD ATTRIBUTE z text, DROP ATTRIBUTE x;
SELECT * FROM typed ORDER BY id;
ALTER TABLE typed ADD d amount, ADD e amount DEFAULT NULL;
ALTER DOMAIN amount ADD CHECK (VALUE > 0);

-- Columns that go by cascade
CREATE FUNCTION doubled(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 * 2;
ALTER TABLE typed ADD g int GENERATED ALWAYS AS (doubled(a)) STORED;
SELECT * FROM typed ORDER BY id;
SET client_min_messages = warning;
DROP FUNCTION doubled CASCADE;
DROP TYPE pair, required CASCADE;
DROP TYPE mood CASCADE;
SELECT * FROM typed ORDER BY id;
SELECT * FROM "typed$storage" ORDER BY id;
DROP TABLE typed;
DROP TYPE mood, amount;
