\echo Use "CREATE EXTENSION dyntable_fdw" to load this file. \quit

CREATE SCHEMA dyntable;
GRANT USAGE ON SCHEMA dyntable TO PUBLIC;

CREATE FUNCTION dyntable.dyntable_fdw_handler() RETURNS fdw_handler
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.dyntable_fdw_validator(text[], oid) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FOREIGN DATA WRAPPER dyntable_fdw
	HANDLER dyntable.dyntable_fdw_handler
	VALIDATOR dyntable.dyntable_fdw_validator;

CREATE SERVER dyntable FOREIGN DATA WRAPPER dyntable_fdw;

CREATE FUNCTION dyntable.dyntable_storage_handler(internal) RETURNS table_am_handler
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE ACCESS METHOD dyntable_storage TYPE TABLE HANDLER dyntable.dyntable_storage_handler;
COMMENT ON ACCESS METHOD dyntable_storage IS 'holds the pages of a dynamic table';

-- No relation has this access method: asking for it makes a foreign table.
CREATE ACCESS METHOD dyntable TYPE TABLE HANDLER dyntable.dyntable_storage_handler;
COMMENT ON ACCESS METHOD dyntable IS 'creates a dynamic table';

CREATE TABLE dyntable.clock () USING dyntable_storage;
COMMENT ON TABLE dyntable.clock IS 'keeps timestamps increasing across restarts';

-- Indexes. CREATE INDEX on a dynamic table turns btree and gin into these methods.

CREATE FUNCTION dyntable.dyntable_btree_handler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE ACCESS METHOD dyntable_btree TYPE INDEX HANDLER dyntable.dyntable_btree_handler;
COMMENT ON ACCESS METHOD dyntable_btree IS 'an ordered index of a dynamic table';

CREATE OPERATOR CLASS dyntable.key_ops DEFAULT FOR TYPE anyelement USING dyntable_btree
	AS STORAGE anyelement;

CREATE FUNCTION dyntable.dyntable_gin_handler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE ACCESS METHOD dyntable_gin TYPE INDEX HANDLER dyntable.dyntable_gin_handler;
COMMENT ON ACCESS METHOD dyntable_gin IS 'an index of the array elements in a dynamic table';

CREATE OPERATOR CLASS dyntable.element_ops DEFAULT FOR TYPE anyelement USING dyntable_gin
	AS STORAGE anyelement;

CREATE FUNCTION dyntable.is_unique(VARIADIC "any") RETURNS boolean
	AS 'MODULE_PATHNAME', 'dyntable_is_unique' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION dyntable.is_unique IS
	'marks a constraint that the unique index of the same name enforces';
-- Whatever the default privileges are: whoever writes to a table calls it unawares.
GRANT EXECUTE ON FUNCTION dyntable.is_unique TO PUBLIC;

CREATE FUNCTION dyntable.read_index(index regclass) RETURNS TABLE (
		index_key jsonb, primary_key jsonb, included jsonb)
	AS 'MODULE_PATHNAME', 'dyntable_read_index' LANGUAGE C STRICT STABLE;

CREATE FUNCTION dyntable.farm_hash(VARIADIC "any") RETURNS bigint
	AS 'MODULE_PATHNAME', 'dyntable_farm_hash' LANGUAGE C IMMUTABLE PARALLEL SAFE;

-- Time

CREATE FUNCTION dyntable.generate_timestamp() RETURNS bigint
	AS 'MODULE_PATHNAME', 'dyntable_generate_timestamp' LANGUAGE C VOLATILE;

CREATE FUNCTION dyntable.await_timestamp(ts bigint, timeline bigint DEFAULT 0) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_await_timestamp' LANGUAGE C STRICT VOLATILE;

CREATE FUNCTION dyntable.to_timestamptz(ts bigint) RETURNS timestamptz
	AS 'MODULE_PATHNAME', 'dyntable_to_timestamptz' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION dyntable.from_timestamptz(moment timestamptz) RETURNS bigint
	AS 'MODULE_PATHNAME', 'dyntable_from_timestamptz' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

-- A point in time has one of three types; a bare literal resolves to text.
DO $$
DECLARE
	types CONSTANT text[] := '{bigint,timestamptz,text}';
	from_type text;
	to_type text;
BEGIN
	FOREACH from_type IN ARRAY types LOOP
		EXECUTE format($f$
			CREATE FUNCTION dyntable.as_of(t anyelement, ts %s) RETURNS SETOF anyelement
				AS 'MODULE_PATHNAME', 'dyntable_as_of' LANGUAGE C STABLE PARALLEL RESTRICTED
			$f$, from_type);
		FOREACH to_type IN ARRAY types LOOP
			EXECUTE format($f$
				CREATE FUNCTION dyntable.changes(t anyelement, from_ts %s, to_ts %s)
					RETURNS TABLE (commit_ts bigint, op text, old_row anyelement, new_row anyelement)
					AS 'MODULE_PATHNAME', 'dyntable_changes' LANGUAGE C STABLE PARALLEL RESTRICTED
				$f$, from_type, to_type);
		END LOOP;
	END LOOP;
END $$;

-- Named snapshots

CREATE TABLE dyntable.snapshot_catalog (
	table_id oid,
	name name,
	read_timestamp bigint NOT NULL,
	PRIMARY KEY (table_id, name)
) USING heap;
ALTER TABLE dyntable.snapshot_catalog REPLICA IDENTITY NOTHING;
COMMENT ON TABLE dyntable.snapshot_catalog IS 'holds the named snapshots; see dyntable.snapshots';

CREATE FUNCTION dyntable.create_snapshot(t regclass, name text) RETURNS bigint
	AS 'MODULE_PATHNAME', 'dyntable_create_snapshot' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.create_snapshot(t regclass, name text, ts text) RETURNS bigint
	AS 'MODULE_PATHNAME', 'dyntable_create_snapshot' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.create_snapshot(t regclass, name text, ts bigint) RETURNS bigint
	LANGUAGE sql STRICT RETURN dyntable.create_snapshot(t, name, ts::text);

CREATE FUNCTION dyntable.create_snapshot(t regclass, name text, ts timestamptz) RETURNS bigint
	LANGUAGE sql STRICT RETURN dyntable.create_snapshot(t, name, dyntable.from_timestamptz(ts));

CREATE FUNCTION dyntable.drop_snapshot(t regclass, name text) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_drop_snapshot' LANGUAGE C STRICT;

-- States and options

CREATE FUNCTION dyntable.mount(t regclass, frozen boolean DEFAULT false) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_mount' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.unmount(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_unmount' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.freeze(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_freeze' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.unfreeze(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_unfreeze' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.set_options(t regclass, options jsonb) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_set_options' LANGUAGE C STRICT;

-- Aggregate columns

CREATE FUNCTION dyntable.dict_sum(jsonb, jsonb) RETURNS jsonb
	AS 'MODULE_PATHNAME', 'dyntable_dict_sum' LANGUAGE C IMMUTABLE PARALLEL SAFE;

-- Maintenance

CREATE FUNCTION dyntable.flush(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_flush' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.compact(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_compact' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.verify(t regclass) RETURNS TABLE (chunk_id bigint, problem text)
	AS 'MODULE_PATHNAME', 'dyntable_verify' LANGUAGE C STRICT ROWS 1;

CREATE FUNCTION dyntable.salvage(t regclass, dry_run boolean DEFAULT false) RETURNS TABLE (
		chunk_id bigint, min_key text, max_key text, since timestamptz, problem text)
	AS 'MODULE_PATHNAME', 'dyntable_salvage' LANGUAGE C STRICT ROWS 1;

-- Views. Their functions return no row for a table that the user may not monitor.

CREATE FUNCTION dyntable.tablet_status(t regclass) RETURNS TABLE (
		kind text, state text, tablet_count bigint, estimated_row_count bigint,
		flushed_row_count bigint, chunk_count bigint, data_bytes bigint, hunk_bytes bigint,
		is_in_memory boolean, journal_bytes bigint, disk_bytes bigint,
		memory_bytes bigint, overlapping_store_count bigint, retained_timestamp bigint,
		unflushed_timestamp bigint, lookups bigint, rows_read bigint, blocks_read bigint,
		blocks_cached bigint, rows_written bigint, bytes_written bigint, flushes bigint,
		flushed_bytes bigint, compactions bigint, compacted_bytes bigint,
		write_stalls bigint, write_stall_microseconds bigint, last_error text,
		last_error_time timestamptz)
	AS 'MODULE_PATHNAME', 'dyntable_tablet_status' LANGUAGE C STRICT ROWS 1;

CREATE FUNCTION dyntable.chunk_status(t regclass) RETURNS TABLE (tablet_index bigint,
		chunk_id bigint, run_id bigint, origin text, pending_xid xid, row_count bigint,
		version_count bigint, tombstone_count bigint, block_count bigint, data_bytes bigint,
		uncompressed_bytes bigint, min_timestamp bigint, max_timestamp bigint,
		min_key text, max_key text, first_block bigint, reason text, garbage_ratio float8,
		format text, dictionary_id bigint, sampling_policy text)
	AS 'MODULE_PATHNAME', 'dyntable_chunk_status' LANGUAGE C STRICT ROWS 10;

CREATE FUNCTION dyntable.column_status(t regclass) RETURNS TABLE (column_name text,
		chunk_id bigint, encoding text, data_bytes bigint, bloom_filter_bytes bigint,
		value_count bigint, null_count bigint, min_value text, max_value text, sum text)
	AS 'MODULE_PATHNAME', 'dyntable_column_status' LANGUAGE C STRICT ROWS 100;

CREATE FUNCTION dyntable.progress_status() RETURNS TABLE (
		pid integer, table_name regclass, operation text, started timestamptz,
		rows_written bigint, bytes_written bigint)
	AS 'MODULE_PATHNAME', 'dyntable_progress_status' LANGUAGE C ROWS 10;

CREATE FUNCTION dyntable.timestamp_readers() RETURNS TABLE (pid integer, read_timestamp bigint)
	AS 'MODULE_PATHNAME', 'dyntable_timestamp_readers' LANGUAGE C ROWS 10;

CREATE VIEW dyntable.tables AS
SELECT f.ftrelid::regclass AS table_name, s.kind, s.state,
	s.tablet_count, s.estimated_row_count, s.chunk_count, s.data_bytes, s.hunk_bytes,
	s.journal_bytes, s.disk_bytes, s.memory_bytes, s.is_in_memory, s.overlapping_store_count,
	s.retained_timestamp, s.unflushed_timestamp, s.lookups, s.rows_read, s.blocks_read,
	s.blocks_cached, s.rows_written, s.bytes_written, s.flushes, s.flushed_bytes,
	s.compactions, s.compacted_bytes,
	(s.bytes_written + s.flushed_bytes + s.compacted_bytes)::float8
		/ nullif(s.bytes_written, 0) AS write_amplification,
	s.disk_bytes::float8 / nullif(s.data_bytes + s.journal_bytes, 0) AS space_amplification,
	s.write_stalls, s.write_stall_microseconds * interval '1 microsecond' AS write_stall_time,
	s.last_error, s.last_error_time
FROM pg_catalog.pg_foreign_table f, dyntable.tablet_status(f.ftrelid) s;

CREATE VIEW dyntable.chunks AS
SELECT f.ftrelid::regclass AS table_name, s.*
FROM pg_catalog.pg_foreign_table f, dyntable.chunk_status(f.ftrelid) s;

CREATE VIEW dyntable.chunk_columns AS
SELECT f.ftrelid::regclass AS table_name, s.*
FROM pg_catalog.pg_foreign_table f, dyntable.column_status(f.ftrelid) s;

CREATE VIEW dyntable.columns AS
SELECT table_name, column_name,
	(SELECT string_agg(DISTINCT e COLLATE "C", ', ' ORDER BY e COLLATE "C")
		FROM string_to_table(encodings, ', ') e WHERE e <> '') AS encoding,
	data_bytes, bloom_filter_bytes, value_count, null_count
FROM (SELECT table_name, column_name, string_agg(encoding, ', ') AS encodings,
		sum(data_bytes)::bigint AS data_bytes, sum(bloom_filter_bytes)::bigint AS bloom_filter_bytes,
		sum(value_count)::bigint AS value_count, sum(null_count)::bigint AS null_count
	FROM dyntable.chunk_columns GROUP BY table_name, column_name) c;

CREATE VIEW dyntable.indexes AS
SELECT d.refobjid::regclass AS table_name, i.indexrelid::regclass AS index_name,
	replace(pg_get_indexdef(i.indexrelid, 0, true),
		format(' ON %s USING dyntable_', i.indrelid::regclass),
		format(' ON %s USING ', d.refobjid::regclass)) AS definition,
	CASE WHEN i.indisvalid THEN 'valid'
		WHEN EXISTS (SELECT FROM pg_catalog.pg_locks l WHERE l.relation = i.indrelid
			AND l.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
			AND l.mode = 'ShareUpdateExclusiveLock' AND l.pid IN
				(SELECT pid FROM pg_catalog.pg_stat_progress_create_index)) THEN 'building'
		ELSE 'invalid' END AS state,
	s.estimated_row_count AS estimated_entry_count, s.chunk_count, s.data_bytes, s.disk_bytes,
	s.memory_bytes, s.retained_timestamp, pg_stat_get_numscans(i.indexrelid) AS scans,
	s.rows_read AS entries_read, s.rows_written AS entries_written, s.last_error
FROM pg_catalog.pg_index i
	JOIN pg_catalog.pg_depend d ON d.objid = i.indrelid AND d.deptype = 'i'
		AND d.classid = 'pg_catalog.pg_class'::regclass AND d.refclassid = d.classid
	JOIN pg_catalog.pg_foreign_table f ON f.ftrelid = d.refobjid,
	dyntable.tablet_status(i.indexrelid) s;

CREATE VIEW dyntable.progress AS
SELECT * FROM dyntable.progress_status();

CREATE FUNCTION dyntable.may_monitor(t regclass) RETURNS boolean
	AS 'MODULE_PATHNAME', 'dyntable_may_monitor' LANGUAGE C STRICT STABLE;

CREATE VIEW dyntable.snapshots WITH (security_barrier) AS
SELECT s.table_id::regclass AS table_name, s.name::text, s.read_timestamp,
	dyntable.to_timestamptz(s.read_timestamp) AS read_time
FROM dyntable.snapshot_catalog s
WHERE dyntable.may_monitor(s.table_id);

-- A session without a database, such as a standby's sender, holds space in all of them.
CREATE VIEW dyntable.space_holders AS
SELECT CASE WHEN a.datid IS NULL THEN 'standby' WHEN a.backend_xmin IS NULL THEN 'transaction'
		ELSE 'snapshot' END AS kind,
	a.application_name AS name, a.pid, a.usename AS role_name, a.xact_start AS since,
	greatest(age(a.backend_xmin), age(a.backend_xid)) AS xid_age, NULL::bigint AS read_timestamp
FROM pg_catalog.pg_stat_activity a
WHERE (a.backend_xmin IS NOT NULL OR a.backend_xid IS NOT NULL) AND a.pid <> pg_backend_pid()
	AND (a.datid IS NULL OR a.datname = current_database())
	AND a.backend_type IS DISTINCT FROM 'autovacuum worker'
UNION ALL
SELECT 'replication slot', s.slot_name::text, s.active_pid, NULL, NULL, age(s.xmin), NULL
FROM pg_catalog.pg_replication_slots s
WHERE s.xmin IS NOT NULL
UNION ALL
SELECT 'prepared transaction', p.gid, NULL, p.owner, p.prepared, age(p.transaction), NULL
FROM pg_catalog.pg_prepared_xacts p
WHERE p.database = current_database()
UNION ALL
SELECT 'timestamp reader', a.application_name, r.pid, a.usename, a.xact_start, NULL,
	r.read_timestamp
FROM dyntable.timestamp_readers() r LEFT JOIN pg_catalog.pg_stat_activity a USING (pid)
UNION ALL
SELECT 'named snapshot', format('%s on %s', s.name, s.table_name), NULL, NULL, s.read_time, NULL,
	s.read_timestamp
FROM dyntable.snapshots s;

GRANT SELECT ON dyntable.tables, dyntable.chunks, dyntable.chunk_columns, dyntable.columns,
	dyntable.indexes, dyntable.progress, dyntable.snapshots, dyntable.space_holders TO PUBLIC;
