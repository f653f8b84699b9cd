CREATE ROLE regress_heir;
CREATE SCHEMA moved;
CREATE TABLE stored (id int PRIMARY KEY, v int CHECK (v > 0)) USING dyntable;
INSERT INTO stored VALUES (1, 1);

-- The storage relation reads and loads the table's rows.
INSERT INTO "stored$storage" VALUES (2, 2);
INSERT INTO "stored$storage" VALUES (2, 2);
INSERT INTO "stored$storage" VALUES (3, 0);
INSERT INTO "stored$storage" VALUES (NULL, 3);
SELECT * FROM "stored$storage";
SELECT * FROM stored;

-- A parallel scan yields each row once.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL cpu_tuple_cost = 100;
SET LOCAL min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT * FROM "stored$storage" WHERE v > 0;
SELECT * FROM "stored$storage" WHERE v > 0;
COMMIT;

-- It does little else.
\set VERBOSITY terse
UPDATE "stored$storage" SET v = 5;
DELETE FROM "stored$storage";
SELECT * FROM "stored$storage" FOR SHARE;
SELECT * FROM "stored$storage" TABLESAMPLE system (50);
ALTER TABLE "stored$storage" SET UNLOGGED;
ALTER TABLE "stored$storage" SET ACCESS METHOD heap;
ALTER TABLE "stored$storage" ADD c int;
ALTER TABLE "stored$storage" OWNER TO regress_heir;
ALTER TABLE "stored$storage" RENAME TO other;
ALTER TABLE "stored$storage" RENAME v TO other;
ALTER TABLE "stored$storage" SET SCHEMA moved;
CREATE TRIGGER t BEFORE UPDATE ON "stored$storage" FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE RULE r AS ON INSERT TO "stored$storage" DO INSTEAD NOTHING;
CREATE TABLE child () INHERITS ("stored$storage");
CREATE TABLE "stored$storage" (id int);
\set VERBOSITY default
DROP TABLE "stored$storage" CASCADE;

-- It follows the table.
ALTER TABLE stored RENAME TO renamed;
ALTER TABLE renamed SET SCHEMA moved;
ALTER TABLE moved.renamed OWNER TO regress_heir;
SELECT oid::regclass, relowner::regrole FROM pg_class WHERE relnamespace = 'moved'::regnamespace ORDER BY relname;
SELECT * FROM moved.renamed;

-- Vacuum lets go of old transaction ids.
SELECT pg_current_xact_id()::xid AS recent \gset
VACUUM moved.renamed, dyntable.clock;
SELECT relname, age(relfrozenxid) <= age(:'recent'::xid) AS advanced, relminmxid
FROM pg_class WHERE relname IN ('renamed$storage', 'clock') ORDER BY 1;

TRUNCATE moved."renamed$storage";
SELECT count(*) FROM moved.renamed;
DROP OWNED BY regress_heir;
DROP SCHEMA moved;
DROP ROLE regress_heir;

-- The clock has no rows, and keeps its page.
SELECT dyntable.generate_timestamp() AS before \gset
SELECT count(*) FROM dyntable.clock;
INSERT INTO dyntable.clock DEFAULT VALUES;
TRUNCATE dyntable.clock;
VACUUM FULL dyntable.clock;
SELECT pg_relation_size('dyntable.clock') > 0 AS kept, dyntable.generate_timestamp() > :before AS later;
