-- A transaction's memory is bounded in bytes, however large its rows or many its tablets.
SET dyntable.write_buffer_size = '1MB';
SET maintenance_work_mem = '1MB';
CREATE TABLE budget (k int PRIMARY KEY, v bytea) USING dyntable
	WITH (pivot_keys = '[[10], [20]]', compression = none);
CREATE SEQUENCE budget_peak;

-- It claims to be immutable, so that an index build calls it too.
CREATE FUNCTION budget_sample(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	PERFORM setval('public.budget_peak', greatest(last_value,
		(SELECT sum(total_bytes)::bigint FROM pg_backend_memory_contexts)))
	FROM public.budget_peak WHERE k % 24 = 0;
	RETURN k;
END $$;
CREATE FUNCTION budget_holds(command text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	PERFORM setval('budget_peak', 1);
	EXECUTE command;
	RETURN (SELECT last_value BETWEEN 2 AND 14 * 2^20 FROM budget_peak);
END $$;

-- Each of these handles 24 MB. A scan holds a row of every run, so those get smaller rows.
SELECT budget_holds($$INSERT INTO budget
	SELECT budget_sample(g), convert_to(repeat(md5(g::text), 32768), 'UTF8') FROM generate_series(1, 24) g$$);
TRUNCATE budget;
INSERT INTO budget SELECT g, convert_to(repeat(md5(g::text), 2048), 'UTF8') FROM generate_series(1, 384) g;
SELECT budget_holds($$UPDATE budget SET v = v || int4send(budget_sample(k))$$);
SELECT budget_holds('CREATE INDEX ON budget (budget_sample(k)) INCLUDE (v)');
SELECT count(*), sum(length(v)) FROM budget;
DROP TABLE budget;

CREATE TABLE budget ("$tablet_index" bigint, v text) USING dyntable WITH (tablet_count = 500);
SELECT budget_holds($$INSERT INTO budget
	SELECT budget_sample(g) % 500, repeat('x', 32000)
	FROM generate_series(1, 750) g$$);
SELECT count(*), count(DISTINCT "$tablet_index") FROM budget;

DROP TABLE budget;
DROP SEQUENCE budget_peak;
DROP FUNCTION budget_sample, budget_holds;
