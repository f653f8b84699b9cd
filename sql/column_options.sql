-- The options of storage formats: what they refuse, and how they follow their columns.
CREATE TABLE t (k int PRIMARY KEY, a int, "B c" text, d jsonb, e text) USING dyntable
  WITH (optimize_for = scan, bloom_filter_columns = ' A , "B c",e');
CREATE VIEW listed AS SELECT (SELECT o FROM unnest(ftoptions) o WHERE o LIKE 'bloom%')
FROM pg_foreign_table WHERE ftrelid = 't'::regclass;

ALTER TABLE t SET (optimize_for = speed);
ALTER TABLE t SET (row_index_stride = 15);
ALTER TABLE t SET (bloom_filter_fpp = 0.9);
ALTER TABLE t SET (bloom_filter_fpp = 'NaN');
ALTER TABLE t SET (dictionary_compression = maybe);
ALTER TABLE t SET (in_memory_mode = always);
ALTER TABLE t SET (bloom_filter_columns = 'a e');
ALTER TABLE t SET (bloom_filter_columns = 'a, nothing');
ALTER TABLE t SET (bloom_filter_columns = d);
ALTER TABLE t ALTER e TYPE jsonb USING NULL;
CREATE TABLE u (k int PRIMARY KEY) USING dyntable WITH (optimize_for = scan, bloom_filter_columns = v);

ALTER TABLE t ALTER d OPTIONS (max_inline_hunk_size '0');
ALTER TABLE t ALTER d OPTIONS (max_inline_hunk_size 'large');
ALTER TABLE t ALTER a OPTIONS (max_inline_hunk_size '1kB');
ALTER TABLE t ALTER d OPTIONS (max_inline_hunk_size '1kB', aggregate 'dict_sum');
CREATE FOREIGN TABLE u (k text OPTIONS (max_inline_hunk_size '10') PRIMARY KEY) SERVER dyntable;

ALTER TABLE t RENAME a TO "A";
TABLE listed;
ALTER TABLE t DROP "B c";
TABLE listed;
CREATE DOMAIN word AS text;
ALTER TABLE t ALTER e TYPE word;
DROP DOMAIN word CASCADE;
TABLE listed;
ALTER TABLE t DROP "A";
TABLE listed;

-- Options that do nothing beside the others say so.
ALTER TABLE t SET (dictionary_compression = on);
ALTER TABLE t SET (optimize_for = lookup, row_index_stride = 1000);
ALTER TABLE t RESET (row_index_stride);

DROP VIEW listed;
DROP TABLE t;
