-- Consumers, their offsets, and auto_trim.
CREATE TABLE q ("$tablet_index" bigint, "$row_index" bigint, n int) USING dyntable
WITH (tablet_count = 2);
CREATE VIEW offsets AS
SELECT consumer, vital, tablet_index, next_offset, lag_rows, lost_rows, lag_time > '0' AS lags
FROM dyntable.consumers WHERE table_name = 'q'::regclass ORDER BY 1, 3;
INSERT INTO q ("$tablet_index", n) SELECT 1, generate_series(10, 12);
INSERT INTO q ("$tablet_index", n) SELECT 0, generate_series(0, 4);

SELECT dyntable.register_consumer('q', 'it''s "a"');
SELECT dyntable.register_consumer('q', 'it''s "a"');
SELECT dyntable.unregister_consumer('q', 'it''s "a"');
SELECT dyntable.register_consumer('q', 'a'), dyntable.register_consumer('q', 'b', false);

-- Pulling moves nothing, and starts with the tablet that has waited longest.
SELECT * FROM dyntable.pull_queue(NULL::q, 'a', 4);
SELECT dyntable.advance_consumer('q', 'a', 1, 2, 0);
SELECT * FROM dyntable.pull_queue(NULL::q, 'a', 2);
SELECT * FROM dyntable.pull_queue(NULL::q, 'a', 1, tablet_index => 0);

-- None of these changes anything.
SELECT dyntable.advance_consumer('q', 'a', 1, 3, 0);
SELECT dyntable.advance_consumer('q', 'a', 1, 4);
SELECT dyntable.advance_consumer('q', 'a', 1, -1);
SELECT dyntable.advance_consumer('q', 'a', 2, 0);
SELECT dyntable.advance_consumer('q', 'nobody', 0, 0);
SELECT dyntable.unregister_consumer('q', 'nobody');
SELECT dyntable.register_consumer('q', repeat('x', 1001));
SELECT * FROM dyntable.consume(NULL::q, 'nobody', 1);
SELECT * FROM dyntable.consume(NULL::q, 'a', 0);
SELECT * FROM dyntable.consume(NULL::q, NULL, 1);
SELECT * FROM dyntable.consume(NULL::int, 'a', 1);
SELECT * FROM dyntable.consume(NULL::q, 'a', 1, '-1 s');
BEGIN READ ONLY;
SELECT * FROM dyntable.consume(NULL::q, 'a', 1);
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT * FROM dyntable.consume(NULL::q, 'a', 1, '1 s');
ROLLBACK;
TABLE offsets;

-- A rollback hands the rows out again. A transaction does not consume its own rows.
BEGIN;
INSERT INTO q ("$tablet_index", n) VALUES (0, 5);
SELECT n FROM dyntable.consume(NULL::q, 'a', 2, tablet_index => 0);
SAVEPOINT s;
SELECT n FROM dyntable.consume(NULL::q, 'a', 9, tablet_index => 0);
ROLLBACK TO s;
SELECT n FROM dyntable.consume(NULL::q, 'a', 1, tablet_index => 0);
COMMIT;
SELECT n FROM dyntable.consume(NULL::q, 'a', 9, tablet_index => 1);
SELECT n FROM dyntable.consume(NULL::q, 'a', 9, '10 ms', tablet_index => 1);

-- auto_trim follows the vital consumers, and spares retained_rows.
SELECT dyntable.set_options('q', '{"auto_trim": true, "retained_rows": 2}');
SELECT dyntable.flush('q');
TABLE q;
INSERT INTO q ("$tablet_index", n) VALUES (1, 13), (1, 14), (1, 15);
SELECT dyntable.flush('q');
SELECT n FROM q WHERE "$tablet_index" = 1;

-- One that fell behind is told; a new one starts at what is left.
SELECT dyntable.register_consumer('q', 'new');
TABLE offsets;
SELECT * FROM dyntable.pull_queue(NULL::q, 'b', 1, tablet_index => 0);
SELECT dyntable.advance_consumer('q', 'b', 0, 3);
SELECT * FROM dyntable.pull_queue(NULL::q, 'b', 1, tablet_index => 0);

-- Without a vital consumer, nothing is trimmed.
BEGIN;
SELECT dyntable.unregister_consumer('q', 'a'), dyntable.unregister_consumer('q', 'new');
COMMIT;
SELECT dyntable.advance_consumer('q', 'b', 0, 6), dyntable.flush('q');
SELECT count(*) FROM q;

-- A session that serves two consumers in turn starves no tablet of either.
SELECT dyntable.register_consumer('q', 'x', false), dyntable.register_consumer('q', 'y', false);
INSERT INTO q ("$tablet_index") SELECT g % 2 FROM generate_series(1, 200) g;
SELECT name, count(DISTINCT "$tablet_index")
FROM (SELECT chr(ascii('x') + g % 2) AS name FROM generate_series(1, 100) g) turns,
     dyntable.consume(NULL::q, name, 1)
GROUP BY 1 ORDER BY 1;

DROP VIEW offsets;
DROP TABLE q;
