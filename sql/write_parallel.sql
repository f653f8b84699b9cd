-- Workers cannot see a transaction's writes, so none is launched while it has any.
CREATE TABLE par (k int PRIMARY KEY) USING dyntable;
CREATE TABLE par_heap (k int) USING heap WITH (parallel_workers = 2);
INSERT INTO par_heap VALUES (1), (2), (3);
CREATE FUNCTION par_has(key int) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE
	AS $$ BEGIN RETURN EXISTS (SELECT FROM par WHERE k = key); END $$;
CREATE FUNCTION par_workers(OUT planned text, OUT launched text) LANGUAGE plpgsql AS $$
DECLARE
	plan json;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE matching' INTO plan;
	planned := plan -> 0 -> 'Plan' ->> 'Workers Planned';
	launched := plan -> 0 -> 'Plan' ->> 'Workers Launched';
END $$;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
SET cpu_operator_cost = 1;
PREPARE matching AS SELECT k FROM par_heap WHERE par_has(k);

INSERT INTO par VALUES (1);
SELECT planned, launched <> '0' AS launched FROM par_workers();
EXECUTE matching;
BEGIN;
INSERT INTO par VALUES (2);
SELECT * FROM par_workers();
EXECUTE matching;
COMMIT;
SELECT planned, launched <> '0' AS launched FROM par_workers();
DROP TABLE par, par_heap;
DROP FUNCTION par_has, par_workers;
