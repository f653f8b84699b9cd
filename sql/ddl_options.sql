CREATE FOREIGN TABLE opts (id int PRIMARY KEY, v text) SERVER dyntable
    OPTIONS (compression 'ZSTD:7', block_size '256B', desired_chunk_size '1.5 MB',
             min_data_ttl '1 day 2 hours', dynamic_store_auto_flush_period 'PT5M');
INSERT INTO opts VALUES (1, 'one');
\set options 'SELECT unnest(ftoptions) AS option FROM pg_foreign_table WHERE ftrelid = ''opts''::regclass;'
ALTER FOREIGN TABLE opts OPTIONS (SET compression 'none', DROP block_size, SET min_data_ttl '0');
:options

-- Storage parameters are another spelling; heap's own have no effect.
ALTER TABLE opts SET (compression = lz4, block_size = 8192, fillfactor = 70, toast.autovacuum_enabled = off);
ALTER TABLE opts RESET (min_data_ttl, desired_chunk_size, fillfactor);
ALTER TABLE opts RESET (min_data_ttl);
:options
ALTER TABLE opts SET (fillfactor = 1);
ALTER TABLE opts SET (colour = 'red');

ALTER FOREIGN TABLE opts OPTIONS (colour 'red');
ALTER FOREIGN TABLE opts OPTIONS (SET compression 'gzip');
ALTER FOREIGN TABLE opts OPTIONS (SET compression 'zstd:23');
ALTER FOREIGN TABLE opts OPTIONS (SET block_size '255');
ALTER FOREIGN TABLE opts OPTIONS (SET block_size '2MB');
ALTER FOREIGN TABLE opts OPTIONS (SET block_size '');
ALTER FOREIGN TABLE opts OPTIONS (desired_chunk_size '4kB');
ALTER FOREIGN TABLE opts OPTIONS (min_data_ttl '-1 s');
ALTER FOREIGN TABLE opts OPTIONS (min_data_ttl '100000000 years');
ALTER FOREIGN TABLE opts OPTIONS (min_data_ttl 'soon');
ALTER FOREIGN TABLE opts OPTIONS (SET dynamic_store_auto_flush_period '0');
ALTER FOREIGN TABLE opts OPTIONS (SET key '');
ALTER FOREIGN TABLE opts OPTIONS (SET key 'id v');
ALTER FOREIGN TABLE opts ALTER v OPTIONS (compression 'lz4');
ALTER SERVER dyntable OPTIONS (compression 'lz4');
:options
SELECT * FROM opts;
DROP TABLE opts;

CREATE TABLE opts (id int) USING dyntable WITH (key = id, compression = zstd, fillfactor = 100);
:options
DROP TABLE opts;

-- A parameter's name alone turns it on, and a column is named as elsewhere in SQL.
CREATE TABLE opts (id int, "Id" int, "B c" text, time timestamptz, timestamp timestamptz) USING dyntable
    WITH (key = "Id", ttl_column = timestamp, optimize_for = scan, bloom_filter_columns = "B c",
          merge_rows_on_flush);
:options
INSERT INTO opts VALUES (1, 1, 'kept', now(), 'infinity'), (1, 2, 'expired', 'infinity', '2000-01-01');
SELECT id, "Id", "B c" FROM opts;
ALTER TABLE opts SET (ttl_column = time, bloom_filter_columns = ID, enable_auto_reshard);
:options
ALTER TABLE opts SET (ttl_column = opts.time);
ALTER TABLE opts SET (compression);
DROP TABLE opts;
