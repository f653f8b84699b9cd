-- The executor's memory does not grow with the number of rows written or locked.
SET work_mem = '64kB';
CREATE TABLE mem (k text PRIMARY KEY, v int) USING dyntable;
CREATE TABLE mem_samples (bytes numeric) USING heap;

-- Measures early and late in a statement over 40000 rows.
CREATE SEQUENCE mem_rows MAXVALUE 40000 CYCLE;
CREATE FUNCTION mem_sample() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	IF nextval('mem_rows') IN (5000, 39000) THEN
		INSERT INTO mem_samples SELECT sum(total_bytes - free_bytes) FROM pg_backend_memory_contexts
		WHERE name IN ('ExecutorState', 'ExprContext', 'dyntable row to change', 'dyntable locked row');
	END IF;
	RETURN 0;
END $$;
CREATE FUNCTION mem_is_flat(command text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	DELETE FROM mem_samples;
	EXECUTE command;
	-- The smallest allocation, once a row, would add 544kB.
	RETURN (SELECT count(*) = 2 AND max(bytes) - min(bytes) < 300000 FROM mem_samples);
END $$;

SELECT mem_is_flat('INSERT INTO mem SELECT g, g + mem_sample() FROM generate_series(1, 40000) g');
SELECT mem_is_flat('INSERT INTO mem SELECT g, g + mem_sample() FROM generate_series(1, 40000) g
	ON CONFLICT (k) DO UPDATE SET v = excluded.v');
SELECT mem_is_flat('INSERT INTO mem SELECT g, mem_sample() FROM generate_series(1, 40000) g
	ON CONFLICT (k) DO UPDATE SET v = mem.v + excluded.v');
SELECT mem_is_flat('SELECT sum(mem_sample()) FROM (SELECT FROM mem FOR UPDATE) s');

-- A sort packs the rows that it carries.
SET enable_hashjoin = off;
SET enable_nestloop = off;
SELECT mem_is_flat('UPDATE mem SET k = k, v = v + mem_sample() FROM generate_series(1, 40000) g WHERE v = g');
SELECT mem_is_flat('DELETE FROM mem WHERE mem_sample() = 0');
DROP TABLE mem, mem_samples;
DROP FUNCTION mem_sample, mem_is_flat;
DROP SEQUENCE mem_rows;
