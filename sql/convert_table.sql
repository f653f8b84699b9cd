-- make_dynamic and make_static keep a table's definition, rows and dependents.
\set SHOW_CONTEXT never
CREATE ROLE regress_cv_owner;
CREATE ROLE regress_cv_clerk;
CREATE ROLE regress_cv_guest;
CREATE SCHEMA cv AUTHORIZATION regress_cv_owner;
GRANT USAGE ON SCHEMA cv TO PUBLIC;
GRANT USAGE ON FOREIGN SERVER dyntable TO regress_cv_owner;
SET search_path = cv;
SET ROLE regress_cv_owner;

CREATE TABLE "Orders" (
	gone int,
	id bigint GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 5) CONSTRAINT by_id PRIMARY KEY,
	line serial,
	"select" text COMPRESSION pglz COLLATE "C" NOT NULL DEFAULT 'it''s',
	price numeric(8, 2) CONSTRAINT positive CHECK (price > 0),
	taxed numeric GENERATED ALWAYS AS (price * 2) STORED,
	tags int[],
	CONSTRAINT one_line UNIQUE NULLS NOT DISTINCT (line) INCLUDE (price)
);
ALTER TABLE "Orders" DROP gone, ALTER "select" SET STORAGE external, ALTER price SET STATISTICS 7,
	ALTER line SET (n_distinct = -1);
INSERT INTO "Orders" (price, tags) VALUES (1, '{1}'), (2, '{1,2}'), (300, NULL);
ALTER TABLE "Orders" ADD CONSTRAINT cheap CHECK (price < 100) NOT VALID;
CREATE INDEX by_price ON "Orders" (price DESC, lower("select")) WHERE price > 1;
CREATE UNIQUE INDEX one_price ON "Orders" (price);
CREATE INDEX by_tag ON "Orders" USING gin (tags);
ALTER INDEX by_price ALTER 2 SET STATISTICS 9;
CREATE STATISTICS together ON line, price FROM "Orders";
ALTER STATISTICS together SET STATISTICS 11;
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS
	$$ BEGIN RAISE NOTICE '% fired', TG_NAME; RETURN NEW; END $$;
CREATE TRIGGER loud BEFORE INSERT ON "Orders" FOR EACH ROW WHEN (new.price > 0) EXECUTE FUNCTION announce();
CREATE TRIGGER muted AFTER INSERT ON "Orders" EXECUTE FUNCTION announce();
ALTER TABLE "Orders" DISABLE TRIGGER muted;
CREATE VIEW dear WITH (security_barrier) AS SELECT id, price FROM "Orders" WHERE price > 1 WITH CHECK OPTION;
CREATE VIEW dearest AS SELECT max(price) FROM dear;
CREATE VIEW documents AS SELECT to_jsonb(o) AS document FROM "Orders" o;
CREATE FUNCTION total() RETURNS numeric RETURN (SELECT sum(price) FROM "Orders");
CREATE TABLE inbox (price numeric);
CREATE RULE forward AS ON INSERT TO inbox DO INSTEAD INSERT INTO "Orders" (price) VALUES (new.price);
COMMENT ON TABLE "Orders" IS 'a table';
COMMENT ON COLUMN "Orders".price IS 'a column';
COMMENT ON CONSTRAINT by_id ON "Orders" IS 'a key';
COMMENT ON CONSTRAINT one_line ON "Orders" IS 'a constraint';
COMMENT ON INDEX by_price IS 'an index';
COMMENT ON TRIGGER loud ON "Orders" IS 'a trigger';
COMMENT ON STATISTICS together IS 'statistics';
COMMENT ON SEQUENCE "Orders_id_seq" IS 'a sequence';
GRANT SELECT, INSERT ON "Orders" TO regress_cv_clerk WITH GRANT OPTION;
GRANT UPDATE (price) ON "Orders" TO PUBLIC;
GRANT USAGE ON "Orders_id_seq" TO regress_cv_clerk;
REVOKE TRUNCATE ON "Orders" FROM regress_cv_owner;
SET ROLE regress_cv_clerk;
GRANT SELECT ON "Orders" TO regress_cv_guest;
SET ROLE regress_cv_owner;
ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO regress_cv_guest;

-- All that the catalogs say of the schema, by name.
CREATE FUNCTION facts() RETURNS SETOF text LANGUAGE sql AS $$
	WITH relations AS (
		SELECT * FROM pg_class WHERE relnamespace = 'cv'::regnamespace AND relname <> 'remembered')
	SELECT (relname, relkind, relowner, relacl, reloptions, obj_description(oid, 'pg_class'),
		pg_get_indexdef(oid), pg_get_viewdef(oid))::text FROM relations
	UNION ALL
	SELECT (relname, attname, format_type(atttypid, atttypmod), attcollation, attnotnull, attidentity,
		attgenerated, attstorage, attcompression, attstattarget, attacl,
		ARRAY(SELECT o FROM unnest(attoptions) o WHERE o NOT LIKE 'pg_attver=%'),
		pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))::text
	FROM relations r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
		LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	UNION ALL
	SELECT (conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))::text
	FROM pg_constraint WHERE connamespace = 'cv'::regnamespace
	UNION ALL
	SELECT (pg_get_triggerdef(oid), tgenabled, obj_description(oid, 'pg_trigger'))::text
	FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations)
	UNION ALL
	SELECT (pg_get_statisticsobjdef(oid), stxstattarget, obj_description(oid, 'pg_statistic_ext'))::text
	FROM pg_statistic_ext WHERE stxnamespace = 'cv'::regnamespace
	UNION ALL
	SELECT s::text FROM pg_sequences s WHERE schemaname = 'cv'
	UNION ALL
	SELECT pg_get_serial_sequence('"Orders"', 'line')
	UNION ALL
	SELECT document::text FROM documents
$$;
CREATE TABLE remembered AS SELECT facts();
SELECT dyntable.generate_timestamp() AS before \gset

-- The owner cannot grant in the clerk's name.
SET SESSION AUTHORIZATION regress_cv_owner;
SELECT * FROM dyntable.make_dynamic('"Orders"', dry_run => true);
RESET SESSION AUTHORIZATION;
GRANT regress_cv_clerk TO regress_cv_owner;
SET ROLE regress_cv_owner;

-- One transaction.
BEGIN;
SELECT dyntable.make_dynamic('"Orders"');
ROLLBACK;
(SELECT facts() EXCEPT TABLE remembered) UNION ALL (TABLE remembered EXCEPT SELECT facts());

SELECT dyntable.make_dynamic('"Orders"', '{"compression": "zstd", "block_size": 8192}');
SELECT current_user, ftoptions FROM pg_foreign_table WHERE ftrelid = '"Orders"'::regclass;
SELECT * FROM dyntable.verify('"Orders"');
TABLE dearest;
BEGIN;
SET LOCAL dyntable.read_timestamp = :before;
\set VERBOSITY sqlstate
TABLE "Orders";
\set VERBOSITY default
ROLLBACK;

-- There and back changes nothing.
SELECT dyntable.make_static('"Orders"');
(SELECT facts() EXCEPT TABLE remembered) UNION ALL (TABLE remembered EXCEPT SELECT facts());

-- All of it works on the dynamic table.
SELECT dyntable.make_dynamic('"Orders"');
INSERT INTO inbox VALUES (4);
INSERT INTO "Orders" (price) VALUES (4);
INSERT INTO "Orders" (line) VALUES (1);
INSERT INTO "Orders" (price) VALUES (200);
UPDATE dear SET price = 0.5 WHERE id = 15;
TABLE "Orders";
SELECT total();
SET ROLE regress_cv_guest;
SELECT count(*) FROM "Orders";
DELETE FROM "Orders";
SELECT dyntable.make_static('"Orders"');
SET ROLE regress_cv_owner;

-- A key from the options, no key, and a state.
CREATE TABLE plain (a int, b text) WITH (fillfactor = 50);
INSERT INTO plain VALUES (1, 'x'), (1, 'y');
SELECT dyntable.make_dynamic('plain', '{"key": "a"}');
SELECT dyntable.make_dynamic('plain', '{"key": "B, a", "state": "frozen"}');
SELECT kind, state, journal_bytes FROM dyntable.tables WHERE table_name = 'plain'::regclass;
SET dyntable.read_timestamp = 1;
SELECT dyntable.make_static('plain');
RESET dyntable.read_timestamp;
SELECT pg_get_indexdef('plain_pkey'::regclass);
BEGIN;
SELECT dyntable.make_dynamic('plain', '{"key": "b,A"}');
SELECT dyntable.make_static('plain');
SELECT dyntable.make_dynamic('plain', '{"key": "b"}');
SELECT dyntable.make_static('plain');
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE conrelid = 'plain'::regclass AND contype <> 'n' ORDER BY 1;
ROLLBACK;
ALTER TABLE plain DROP CONSTRAINT plain_pkey;
SELECT dyntable.make_dynamic('plain');
TABLE plain;

-- Partitions, parents and children stay where they are.
CREATE TABLE whole (k int NOT NULL CHECK (k >= 0), v text) PARTITION BY RANGE (k);
CREATE TABLE low PARTITION OF whole (PRIMARY KEY (k)) FOR VALUES FROM (0) TO (10);
CREATE TABLE rest PARTITION OF whole (PRIMARY KEY (k)) DEFAULT;
CREATE INDEX ON whole (v);
INSERT INTO whole VALUES (1, 'a'), (11, 'b');
CREATE TRIGGER loud BEFORE INSERT ON whole FOR EACH ROW EXECUTE FUNCTION announce();
SELECT dyntable.make_dynamic('whole');
SELECT dyntable.make_dynamic(inhrelid) FROM pg_inherits WHERE inhparent = 'whole'::regclass;
INSERT INTO whole VALUES (2, 'c');
SELECT dyntable.make_static('low');
SELECT relname, relkind, k, v FROM whole JOIN pg_class c ON c.oid = whole.tableoid ORDER BY k;
SELECT indexrelid::regclass, inhparent::regclass FROM pg_index LEFT JOIN pg_inherits ON inhrelid = indexrelid
WHERE indrelid = 'low'::regclass ORDER BY indexrelid::regclass::text;

CREATE TABLE elder (k int CHECK (k > 0));
CREATE TABLE middle (v int CHECK (v > 0), PRIMARY KEY (k)) INHERITS (elder);
CREATE TABLE younger () INHERITS (middle);
INSERT INTO middle VALUES (1, 1);
INSERT INTO younger VALUES (1, 2);
SELECT dyntable.make_dynamic('middle');
SELECT tableoid::regclass, k FROM elder;
SELECT dyntable.make_static('middle');
SELECT tableoid::regclass, * FROM middle;

RESET ROLE;
RESET search_path;
SET client_min_messages = warning;
DROP OWNED BY regress_cv_owner CASCADE;
DROP ROLE regress_cv_owner, regress_cv_clerk, regress_cv_guest;
