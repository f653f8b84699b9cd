-- When shared memory runs out in the middle of a commit, the journal has its rows.
CREATE SCHEMA memory_exhaustion;
SET search_path = memory_exhaustion;
CREATE TABLE sorted (k text PRIMARY KEY, v text) USING dyntable;
CREATE TABLE ordered (k text, v text, "$row_index" bigint) USING dyntable;
CREATE TABLE twin (n serial, k text, v text) USING heap;

CREATE VIEW differences AS
SELECT (SELECT count(*) FROM sorted s FULL JOIN twin t USING (k) WHERE s.v IS DISTINCT FROM t.v)
    + (SELECT count(*) FROM (SELECT "$row_index" + 1 AS n, k, v FROM ordered) o
       FULL JOIN twin t USING (n, k) WHERE o.v IS DISTINCT FROM t.v) AS count;

CREATE SEQUENCE shortfalls;
CREATE FUNCTION memory() RETURNS numeric
RETURN (SELECT sum(memory_bytes) FROM dyntable.tables WHERE table_name::text IN ('sorted', 'ordered'));

-- The pool grants so many segments and then none.  Varied sizes make it fail in each kind of allocation.
CREATE PROCEDURE run_dry(key_size int, value_size int, commits int, row_count int,
    INOUT wrong int = 0) LANGUAGE plpgsql AS $$
DECLARE
    granted numeric;
    last int;
BEGIN
    FOR segments IN 0 .. 5 LOOP
        TRUNCATE sorted, ordered, twin;
        COMMIT;
        PERFORM set_config('dyntable.fault_injection', 'pool_segment:error:' || segments, false);
        FOR step IN 1 .. commits LOOP
            last := (SELECT coalesce(max(n), 0) FROM twin);
            INSERT INTO twin (k, v)
            SELECT rpad(md5(g::text), key_size, 'k'), repeat(chr(65 + g % 26), value_size + segments * 7)
            FROM generate_series((step - 1) * row_count + 1, step * row_count) g;
            INSERT INTO sorted SELECT k, v FROM twin WHERE n > last;
            INSERT INTO ordered SELECT k, v FROM twin WHERE n > last ORDER BY n;
            COMMIT;
        END LOOP;
        wrong := wrong + (TABLE differences);
        IF segments = 0 THEN
            PERFORM dyntable.flush('sorted'), dyntable.flush('ordered');
        END IF;
        granted := memory();

        -- With memory again, replay adds the record that was cut short, and those after it.
        RESET dyntable.fault_injection;
        wrong := wrong + (TABLE differences);
        PERFORM nextval('shortfalls') WHERE memory() > granted;
        PERFORM dyntable.flush('sorted'), dyntable.flush('ordered');
        wrong := wrong + (TABLE differences);
        COMMIT;
    END LOOP;
END $$;

CALL run_dry(8, 1, 3, 600);
CALL run_dry(8, 400, 100, 1);
CALL run_dry(1500, 1, 2, 40);
CALL run_dry(8, 1500, 2, 40);
CALL run_dry(8, 70000, 2, 1);

-- How often depends on the workers, which replay too.
SELECT is_called AS memory_ran_out FROM shortfalls;

SET client_min_messages = warning;
DROP SCHEMA memory_exhaustion CASCADE;
