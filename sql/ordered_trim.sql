-- Trimming and expiry remove a tablet's first rows, and keep the indexes of the rest.
CREATE TABLE log ("$row_index" bigint, n int) USING dyntable WITH (desired_chunk_size = '8kB');
CREATE VIEW span AS SELECT count(*), min("$row_index"), max("$row_index") FROM log;
CREATE VIEW counts AS SELECT trimmed_row_count, flushed_row_count, total_row_count
FROM dyntable.tablets WHERE table_name = 'log'::regclass;

SELECT dyntable.trim('log', 0, -10);
SELECT dyntable.trim('log', 0, 100);
SELECT dyntable.trim('log', 1, 0);
SELECT dyntable.trim('log', 0, NULL);
INSERT INTO log (n) SELECT generate_series(0, 99);
SELECT dyntable.generate_timestamp() AS ts \gset
SELECT dyntable.trim('log', 0, 30), dyntable.trim('log', 0, 20);
TABLE span;
TABLE counts;
SELECT count(*) FROM dyntable.as_of(NULL::log, :ts);

-- A trim is part of its transaction.
BEGIN;
SELECT dyntable.trim('log', 0, 40);
SAVEPOINT s;
SELECT dyntable.trim('log', 0, 50);
TABLE span;
ROLLBACK TO s;
TABLE span;
PREPARE TRANSACTION 'ordered_trim';
TABLE span;
COMMIT PREPARED 'ordered_trim';
TABLE span;

-- Space comes back by whole chunks.
INSERT INTO log (n) SELECT generate_series(100, 9999);
SELECT dyntable.flush('log');
SELECT chunk_count > 4 AS has_many FROM dyntable.tables WHERE table_name = 'log'::regclass;
SELECT dyntable.trim('log', 0, 9990);
SELECT dyntable.compact('log');
SELECT min_key, max_key, row_count FROM dyntable.chunks WHERE table_name = 'log'::regclass;
TABLE counts;

-- TRUNCATE is a trim of everything.
TRUNCATE log;
INSERT INTO log (n) VALUES (10000);
TABLE log;
TABLE counts;
DROP TABLE log CASCADE;

-- A row expires at once; its chunk goes when all its rows and all before them have.
CREATE TABLE aging ("$row_index" bigint, until date) USING dyntable
WITH (ttl_column = 'until', min_data_ttl = 0);
SELECT dyntable.register_consumer('aging', 'slow');
INSERT INTO aging (until) VALUES ('2001-01-01'), ('2001-01-01');
SELECT dyntable.flush('aging');
INSERT INTO aging (until) VALUES (NULL), ('2001-01-01'), (NULL), ('2001-01-01');
TABLE aging;
SELECT pg_sleep(0.01); -- chunks keep times to the millisecond
SELECT dyntable.compact('aging');
SELECT trimmed_row_count FROM dyntable.tablets WHERE table_name = 'aging'::regclass;

-- A rewrite keeps the indexes, with their gaps.
ALTER TABLE aging ADD COLUMN noise float8 DEFAULT random() * 0;
INSERT INTO aging (until) VALUES (NULL);
SELECT * FROM dyntable.consume(NULL::aging, 'slow', 10);
SELECT * FROM dyntable.verify('aging');

-- So does a second one in the same transaction, and a TRUNCATE after one reuses no index.
ALTER TABLE aging ADD "$timestamp" bigint, ADD "$cumulative_data_weight" bigint;
CREATE TABLE before AS TABLE aging;
BEGIN;
ALTER TABLE aging ALTER noise TYPE float4;
ALTER TABLE aging ALTER noise TYPE float8;
SELECT count(*) FROM dyntable.consume(NULL::aging, 'slow', 10);
COMMIT;
TABLE before EXCEPT TABLE aging;
BEGIN;
ALTER TABLE aging ALTER noise TYPE float4;
TRUNCATE aging;
COMMIT;
INSERT INTO aging (until) VALUES (NULL);
SELECT "$row_index" FROM dyntable.consume(NULL::aging, 'slow', 10);
DROP TABLE aging, before;
