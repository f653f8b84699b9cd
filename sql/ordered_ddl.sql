-- The definition of an ordered table, and its queue file.
CREATE TABLE bad ("$row_index" int) USING dyntable;
CREATE TABLE bad ("$timestamp" bigint NOT NULL) USING dyntable;
CREATE TABLE bad (k int PRIMARY KEY) USING dyntable WITH (auto_trim = on);
CREATE TABLE bad (n int) USING dyntable WITH (tablet_count = 0);
CREATE TABLE bad (n int) USING dyntable WITH (tablet_count = 10001);

CREATE VIEW files AS SELECT oid::regclass FROM pg_class WHERE relname LIKE '%$queue';
CREATE TABLE log (n int) USING dyntable;
INSERT INTO log VALUES (0), (1), (2);
TABLE files;
SELECT dyntable.trim('log', 0, 1);
TABLE files;
TABLE "log$queue";
DROP TABLE "log$queue";

-- The columns may come later.
ALTER TABLE log ADD "$tablet_index" bigint, ADD "$row_index" bigint, ADD "$timestamp" bigint;
ALTER TABLE log RENAME "$row_index" TO position;
ALTER TABLE log RENAME n TO "$cumulative_data_weight";
CREATE SCHEMA elsewhere;
ALTER TABLE log RENAME TO events;
ALTER TABLE events SET SCHEMA elsewhere;
TABLE files;
ALTER TABLE elsewhere.events SET SCHEMA public;
DROP SCHEMA elsewhere;

-- Fewer tablets close the last ones to writers; no row moves.
SELECT dyntable.reshard('events', 3), dyntable.register_consumer('events', 'c');
INSERT INTO events ("$tablet_index", n) VALUES (1, 10), (2, 20), (2, 21);
SELECT dyntable.reshard('events', 1);
INSERT INTO events ("$tablet_index", n) VALUES (2, 22);
INSERT INTO events (n) VALUES (3);
SELECT tablet_index, trimmed_row_count, total_row_count FROM dyntable.tablets ORDER BY 1;

-- A rewrite changes no place, and numbers the transaction's own rows at its commit.
CREATE TABLE before AS TABLE events;
BEGIN;
INSERT INTO events (n) VALUES (4);
ALTER TABLE events ALTER n TYPE numeric;
COMMIT;
VACUUM FULL events;
SELECT e.n, e."$tablet_index", e."$row_index", e."$timestamp" = b."$timestamp" AS same_time
FROM events e LEFT JOIN before b USING (n) ORDER BY 2, 3;
SELECT n FROM events WHERE "$timestamp" = (SELECT "$timestamp" FROM before WHERE n = 1);
SELECT n FROM generate_series(1, 4) i, dyntable.consume(NULL::events, 'c', 9 + i) ORDER BY 1;
SELECT dyntable.trim('events', 1, 1), dyntable.trim('events', 2, 2);
SELECT tablet_index FROM dyntable.tablets;

SELECT dyntable.freeze('events');
SELECT dyntable.advance_consumer('events', 'c', 0, 1);
SELECT count(*) FROM dyntable.pull_queue(NULL::events, 'c', 10);
SELECT dyntable.unfreeze('events');

-- Its users are not dropped silently.
\set SHOW_CONTEXT never
SELECT * FROM dyntable.make_static('events');
ALTER TABLE events ADD PRIMARY KEY (n);
SELECT dyntable.unregister_consumer('events', 'c');
ALTER TABLE events ADD PRIMARY KEY (n);
TABLE files;
SELECT n, "$row_index" FROM events;
SELECT dyntable.register_consumer('events', 'c');
SELECT dyntable.register_consumer('before', 'c');

-- Constraints and bounds hold for the tablet that a row is given. Its place comes too late.
CREATE TABLE checked ("$tablet_index" bigint CHECK ("$tablet_index" > 0)) USING dyntable;
INSERT INTO checked DEFAULT VALUES;
CREATE TABLE spread ("$tablet_index" bigint) PARTITION BY LIST ("$tablet_index");
CREATE TABLE spread_null PARTITION OF spread FOR VALUES IN (NULL) USING dyntable;
INSERT INTO spread DEFAULT VALUES;
CREATE TABLE timed ("$timestamp" bigint) PARTITION BY RANGE ("$timestamp");
CREATE TABLE timed_rest PARTITION OF timed DEFAULT USING dyntable;
CREATE TABLE timed_late (LIKE timed) USING dyntable;
ALTER TABLE timed ATTACH PARTITION timed_late FOR VALUES FROM (0) TO (MAXVALUE);

DROP TABLE events, before, checked, spread, timed, timed_late;
DROP VIEW files;
