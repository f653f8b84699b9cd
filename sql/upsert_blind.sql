-- An upsert reads nothing exactly when nothing can tell.
CREATE TABLE bl (k int PRIMARY KEY, a varchar(10), b int, c int GENERATED ALWAYS AS (b + 1) STORED)
	USING dyntable;
CREATE FUNCTION bl_kind(command text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	plan json;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || command INTO plan;
	RETURN NEXT plan -> 0 -> 'Plan' ->> 'Upsert';
END $$;

EXPLAIN (COSTS OFF)
INSERT INTO bl VALUES (1, 'a', 1) ON CONFLICT (k) DO UPDATE SET a = excluded.a, b = excluded.b;

SELECT action, bl_kind('INSERT INTO bl VALUES (1) ON CONFLICT (k) DO UPDATE SET ' || action)
FROM (VALUES
	('(b, a, k) = (excluded.b, excluded.a, excluded.k)'),
	('a = excluded.a, b = excluded.b RETURNING *'),
	('a = excluded.a'),
	('a = excluded.a, b = excluded.k'),
	('a = excluded.a, b = bl.b'),
	('a = excluded.a, b = excluded.b + 1'),
	('a = excluded.a, b = excluded.b, k = 5'),
	('a = excluded.a, b = excluded.b WHERE bl.b > 0'),
	('a = excluded.a, b = excluded.b RETURNING xmax')) v (action);

-- One plan serves every isolation level.
SET plan_cache_mode = force_generic_plan;
PREPARE put (int, text, int) AS INSERT INTO bl VALUES ($1, $2, $3)
	ON CONFLICT (k) DO UPDATE SET a = excluded.a, b = excluded.b RETURNING *;
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
EXECUTE put(1, 'new', 1);
EXECUTE put(1, 'again', 2);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
COMMIT;

-- Only a row trigger that depends on the arm needs the read.
CREATE FUNCTION bl_pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TRIGGER by_statement AFTER INSERT OR UPDATE ON bl EXECUTE FUNCTION bl_pass();
CREATE TRIGGER by_row BEFORE INSERT OR DELETE ON bl FOR EACH ROW EXECUTE FUNCTION bl_pass();
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
CREATE OR REPLACE TRIGGER by_row AFTER INSERT ON bl FOR EACH ROW EXECUTE FUNCTION bl_pass();
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
CREATE OR REPLACE TRIGGER by_row BEFORE UPDATE ON bl FOR EACH ROW EXECUTE FUNCTION bl_pass();
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
CREATE OR REPLACE TRIGGER by_row AFTER UPDATE ON bl FOR EACH ROW EXECUTE FUNCTION bl_pass();
SELECT bl_kind('EXECUTE put(1, NULL, 1)');
SELECT * FROM bl;
DROP TABLE bl;

-- The old row's way of writing an equal key is kept, unless the key is assigned too.
CREATE TABLE bl (k numeric PRIMARY KEY, v int) USING dyntable;
INSERT INTO bl VALUES (2.50, 1);
INSERT INTO bl VALUES (2.5, 2) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
SELECT * FROM bl;
SELECT bl_kind('INSERT INTO bl VALUES (1) ON CONFLICT (k) DO UPDATE SET k = excluded.k, v = excluded.v');
INSERT INTO bl VALUES (2.5, 3) ON CONFLICT (k) DO UPDATE SET k = excluded.k, v = excluded.v;
SELECT * FROM bl;
DROP TABLE bl;
DROP FUNCTION bl_kind, bl_pass;
