-- Indexes through the commands that change them and their tables.
CREATE TABLE items (id int PRIMARY KEY, a int, s varchar(10), tags text[], j jsonb) USING dyntable;
CREATE VIEW item_indexes AS
	SELECT definition, state, (SELECT count(*) FROM dyntable.read_index(index_name)) AS entries
	FROM dyntable.indexes WHERE table_name::text LIKE '%items' ORDER BY 1;
INSERT INTO items SELECT g, g % 10, g, ARRAY['all', g::text] FROM generate_series(1, 100) g;

CREATE INDEX ON items (a);
CREATE INDEX CONCURRENTLY ON items (a);
CREATE INDEX ON items (s varchar_pattern_ops, (items.a + 1), (a + 2)) WITH (fillfactor = 50);
CREATE INDEX CONCURRENTLY IF NOT EXISTS by_tag ON items USING gin (tags array_ops);
CREATE INDEX IF NOT EXISTS by_tag ON items (a);
CREATE INDEX by_tag ON items (a);
ALTER INDEX items_a_idx1 RENAME TO again;
COMMENT ON INDEX again IS 'a second one';
TABLE item_indexes;
DROP INDEX CONCURRENTLY again;
DROP INDEX IF EXISTS again;

-- What cannot be indexed leaves nothing behind.
CREATE INDEX ON items USING hash (a);
CREATE INDEX ON items USING nothing (a);
CREATE INDEX CONCURRENTLY ON items (j);
CREATE INDEX ON items (tags);
CREATE INDEX ON items USING gin (j);
CREATE INDEX ON items USING gin (tags, tags);
CREATE UNIQUE INDEX ON items USING gin (tags);
CREATE INDEX ON items (s bpchar_ops);
CREATE INDEX ON items ((items::text));
CREATE INDEX ON items (missing);
CREATE INDEX ON items ((a + random()));
ALTER INDEX by_tag SET (fillfactor = 50);
CREATE TABLE keyless (a int UNIQUE) USING dyntable;
ALTER TABLE items DROP CONSTRAINT items_pkey;
ALTER TABLE items ALTER tags TYPE jsonb USING to_jsonb(tags);
CREATE TABLE plain (a int) USING heap;
CREATE INDEX ON plain USING dyntable_btree (a);
DROP TABLE plain;

-- Each of these keeps what the transaction has written, and so does its rollback.
CREATE PROCEDURE try(command text) LANGUAGE plpgsql AS $$
BEGIN
	UPDATE items SET a = a + 1, s = id + 1, tags = tags || a::text WHERE id % 2 = 0;
	BEGIN
		EXECUTE command;
		UPDATE items SET a = a + 1, s = id WHERE id % 3 = 0;
		ASSERT NOT EXISTS (SELECT FROM dyntable.verify('items')), 'before the rollback';
		RAISE division_by_zero;
	EXCEPTION WHEN division_by_zero THEN
		ASSERT NOT EXISTS (SELECT FROM dyntable.verify('items')), 'after the rollback';
	END;
	UPDATE items SET a = a + 1, s = id + 2 WHERE id % 5 = 0;
	EXECUTE command;
	UPDATE items SET a = a + 1 WHERE id % 7 = 0;
	COMMIT;
	ASSERT NOT EXISTS (SELECT FROM dyntable.verify('items')), 'after the commit';
END $$;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_indexes LOCATION '';
CALL try('REINDEX TABLE items');
CALL try('REINDEX INDEX by_tag');
CALL try('CREATE INDEX fleeting ON items (s) INCLUDE (j)');
CALL try('DROP INDEX fleeting');
CALL try('ALTER INDEX items_a_idx SET TABLESPACE regress_indexes');
CALL try('ALTER TABLE items SET TABLESPACE regress_indexes');
CREATE INDEX by_s ON items (s);
CALL try('ALTER TABLE items ALTER s TYPE varchar(20)');

-- With nothing written, a change that keeps the bytes keeps the index's file.
SELECT pg_relation_filenode('by_s') AS file \gset
ALTER TABLE items ALTER s TYPE varchar(30);
SELECT pg_relation_filenode('by_s') = :file AS is_kept;

CALL try('ALTER TABLE items ALTER s TYPE text COLLATE "C"');
CALL try('ALTER TABLE items ALTER a TYPE numeric');
CALL try('ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (s, id)');
CALL try('ALTER TABLE items ADD added int DEFAULT 7');
CREATE INDEX ON items (added);

VACUUM FULL items;
VACUUM FREEZE items;
REINDEX TABLE CONCURRENTLY items;
ALTER TABLE items RENAME a TO b;
ALTER TABLE items RENAME b TO a;
TABLE item_indexes;
SELECT * FROM dyntable.verify('items');

CREATE SCHEMA elsewhere;
ALTER TABLE items ADD UNIQUE (id, a);
CREATE TABLE elsewhere.like_items (LIKE items INCLUDING ALL) USING dyntable;
CREATE TABLE elsewhere.heap_items (LIKE items INCLUDING ALL) USING heap;
CREATE TABLE elsewhere.back_items (LIKE elsewhere.heap_items INCLUDING ALL) USING dyntable;
SELECT indexname FROM pg_indexes WHERE schemaname = 'elsewhere' ORDER BY 1;
SELECT conname, contype FROM pg_constraint
WHERE connamespace = 'elsewhere'::regnamespace AND contype <> 'n' ORDER BY 1;
DROP TABLE elsewhere.like_items, elsewhere.heap_items, elsewhere.back_items;

CALL try('TRUNCATE items');
ALTER TABLE items DROP a, DROP added;
ALTER TABLE items SET SCHEMA elsewhere;
SELECT index_name FROM dyntable.indexes WHERE table_name = 'elsewhere.items'::regclass ORDER BY 1;
DROP VIEW item_indexes;
DROP SCHEMA elsewhere CASCADE;
DROP TABLESPACE regress_indexes;
DROP PROCEDURE try;

-- A dynamic partition has indexes of its own.
CREATE TABLE parted (id int, a int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted (PRIMARY KEY (id), UNIQUE (a)) DEFAULT USING dyntable;
CREATE INDEX ON parted (a);
INSERT INTO parted VALUES (1, 1), (2, 1) ON CONFLICT DO NOTHING;
INSERT INTO parted VALUES (1, 1), (2, 1) ON CONFLICT (id) DO NOTHING;
SELECT * FROM dyntable.read_index('part_a_key');
DROP TABLE parted;
