-- A transaction that outgrows its buffer behaves as a small one does. Each command
-- runs on a dynamic table and on a heap twin, which must agree afterwards.
SET dyntable.write_buffer_size = '64kB';
CREATE TABLE spill (k int PRIMARY KEY, v int, pad text DEFAULT repeat('x', 100)) USING dyntable;
CREATE TABLE spill_twin (k int PRIMARY KEY, v int, pad text DEFAULT repeat('x', 100)) USING heap;
CREATE VIEW spill_state AS
	SELECT count(s.k) AS rows, count(*) FILTER (WHERE s IS DISTINCT FROM ROW(t.*)::spill) AS differing
	FROM spill s FULL JOIN spill_twin t USING (k);

CREATE FUNCTION spill_run(command text, name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	processed bigint;
BEGIN
	EXECUTE format(command, name);
	GET DIAGNOSTICS processed = ROW_COUNT;
	RETURN processed || ' rows';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE;
END $$;
CREATE FUNCTION twice(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	dynamic text := spill_run(command, 'spill');
	heap text := spill_run(command, 'spill_twin');
BEGIN
	RETURN format('%s, heap %s, then %s', dynamic, heap, (SELECT s FROM spill_state s));
END $$;
\pset tuples_only on
\pset format unaligned

BEGIN;
SELECT twice('INSERT INTO %I SELECT g * 7919 %% 5003, g FROM generate_series(1, 5000) g');
ROLLBACK;
TABLE spill_state;

BEGIN;
SELECT twice('INSERT INTO %I SELECT g * 7919 %% 5003, g FROM generate_series(1, 5000) g');
DECLARE first_load CURSOR FOR SELECT count(*), sum(v) FROM spill;

-- The conflict is with a row that has left memory.
SELECT twice('INSERT INTO %I SELECT 10000 + g %% 3000, 0 FROM generate_series(0, 3000) g');
SELECT twice('INSERT INTO %I SELECT g %% 3000, 0 FROM generate_series(0, 3000) g
	ON CONFLICT (k) DO UPDATE SET v = excluded.v, pad = excluded.pad');
SELECT twice('UPDATE %I SET v = v + 1 FROM generate_series(0, 9999) g WHERE k = g %% 5000');

SELECT twice('INSERT INTO %1$I SELECT k + 6000, v FROM %1$I');
SELECT twice('UPDATE %I SET k = k + 20000 WHERE k %% 2 = 0');
SAVEPOINT s;
SELECT twice('DELETE FROM %I WHERE k %% 3 = 0');
SELECT twice('INSERT INTO %I AS t SELECT g, 1 FROM generate_series(1, 4000) g
	ON CONFLICT (k) DO UPDATE SET v = t.v + 1');
ROLLBACK TO s;
TABLE spill_state;
SELECT twice('INSERT INTO %I SELECT g, 2 FROM generate_series(1, 4000) g ON CONFLICT DO NOTHING');
SELECT twice('SELECT FROM %I FOR UPDATE');
FETCH first_load;
COMMIT;
TABLE spill_state;

-- The same over committed rows.
BEGIN;
SELECT twice('INSERT INTO %I SELECT g, 3 FROM generate_series(3000, 7000) g
	ON CONFLICT (k) DO UPDATE SET v = excluded.v, pad = excluded.pad');
SELECT twice('WITH gone AS (DELETE FROM %1$I WHERE k < 5000 RETURNING *)
	INSERT INTO %1$I SELECT k, -v FROM gone');
SELECT twice('DELETE FROM %I WHERE k %% 5 = 0');
COMMIT;
TABLE spill_state;
SELECT dyntable.compact('spill') \gset
TABLE spill_state;

DROP VIEW spill_state;
DROP TABLE spill, spill_twin;
DROP FUNCTION twice, spill_run;
