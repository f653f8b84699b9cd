-- The rows of an ordered table get gapless indexes in their tablets.
CREATE TABLE log (
    "$tablet_index" bigint, "$row_index" bigint, "$cumulative_data_weight" bigint, a text
) USING dyntable WITH (tablet_count = 2);

-- A weight is 1, the text's bytes, and 8 for the column that shows it.
INSERT INTO log ("$tablet_index", a) VALUES (0, 'abc'), (0, 'de'), (1, 'other'), (0, 'f');
SELECT * FROM log;

-- A transaction sees its own rows, last and without an index. A rollback leaves no gap.
BEGIN;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'lost') RETURNING *;
SELECT * FROM log;
ROLLBACK;
BEGIN;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'gh');
SAVEPOINT s;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'lost'), (1, 'lost');
ROLLBACK TO s;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'ijk');
COMMIT;

-- A prepared transaction takes its place when it commits.
BEGIN;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'later');
PREPARE TRANSACTION 'ordered_rows';
INSERT INTO log ("$tablet_index", a) VALUES (0, 'soon');
SELECT dyntable.generate_timestamp() AS ts \gset
COMMIT PREPARED 'ordered_rows';
SELECT * FROM log WHERE "$tablet_index" = 0;
SELECT "$row_index", a FROM dyntable.as_of(NULL::log, :ts) WHERE "$row_index" > 3;
SELECT op, new_row FROM dyntable.changes(NULL::log, :ts, dyntable.generate_timestamp());

-- A load that goes straight to chunks takes its place among rows that are in memory.
SET dyntable.write_buffer_size = '64kB';
INSERT INTO log ("$tablet_index", a) SELECT i % 2, i::text FROM generate_series(1, 20000) i;
RESET dyntable.write_buffer_size;
INSERT INTO log ("$tablet_index", a) VALUES (0, 'last'), (1, 'last');
CREATE VIEW summary AS
SELECT "$tablet_index", count(*), max("$row_index"), bool_and("$row_index" = n - 1) AS gapless,
       bool_and("$cumulative_data_weight" = weight) AS weighed,
       (array_agg(a ORDER BY n))[8:9] AS some
FROM (SELECT *, row_number() OVER w AS n, sum(9 + length(a)) OVER w AS weight
      FROM log WINDOW w AS (PARTITION BY "$tablet_index" ORDER BY "$row_index" + 0)) l
GROUP BY 1 ORDER BY 1;
TABLE summary;
SELECT dyntable.flush('log');
TABLE summary;
SELECT dyntable.compact('log');
TABLE summary;
SELECT * FROM dyntable.verify('log');
DROP VIEW summary;

-- Without a tablet, a connection keeps to one.
WITH added AS (INSERT INTO log (a) SELECT 'any' FROM generate_series(1, 9) RETURNING *)
SELECT min("$tablet_index") AS mine FROM added \gset
INSERT INTO log (a) VALUES ('any');
SELECT count(*) FROM log WHERE a = 'any' AND "$tablet_index" = :mine;

INSERT INTO log ("$tablet_index") VALUES (2);
INSERT INTO log ("$tablet_index") VALUES (-1);
INSERT INTO log ("$row_index") VALUES (7);

-- "$timestamp" is the commit's.
CREATE TABLE stamped ("$timestamp" bigint, n int) USING dyntable;
SELECT dyntable.generate_timestamp() AS before \gset
INSERT INTO stamped (n) VALUES (1), (2);
INSERT INTO stamped (n) VALUES (3);
SELECT n, dense_rank() OVER (ORDER BY "$timestamp"),
       "$timestamp" BETWEEN :before AND dyntable.generate_timestamp() AS is_recent,
       (SELECT count(*) FROM dyntable.as_of(NULL::stamped, s."$timestamp")) AS rows_then
FROM stamped s;

DROP TABLE log, stamped;
