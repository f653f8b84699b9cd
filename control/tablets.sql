
-- Tablets and cells

CREATE FUNCTION dyntable.reshard(t regclass, tablet_count bigint,
		first_tablet bigint DEFAULT NULL, last_tablet bigint DEFAULT NULL,
		uniform boolean DEFAULT false, min_key bigint DEFAULT NULL, max_key bigint DEFAULT NULL)
	RETURNS void AS 'MODULE_PATHNAME', 'dyntable_reshard_by_count' LANGUAGE C;

CREATE FUNCTION dyntable.reshard(t regclass, pivot_keys jsonb,
		first_tablet bigint DEFAULT NULL, last_tablet bigint DEFAULT NULL)
	RETURNS void AS 'MODULE_PATHNAME', 'dyntable_reshard_by_pivots' LANGUAGE C;

CREATE FUNCTION dyntable.move_tablet(t regclass, tablet_index bigint, cell bigint) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_move_tablet' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.compact(t regclass, tablet_index bigint) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_compact_tablet' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.key_ranges(t regclass, count bigint) RETURNS TABLE (
		range_index bigint, condition text, lower_key jsonb, upper_key jsonb)
	AS 'MODULE_PATHNAME', 'dyntable_key_ranges' LANGUAGE C STRICT ROWS 16;

CREATE FUNCTION dyntable.shard_status(t regclass) RETURNS TABLE (
		tablet_index bigint, pivot_key jsonb, cell bigint, flushed_row_count bigint,
		chunk_count bigint, data_bytes bigint, uncompressed_bytes bigint, memory_bytes bigint,
		overlapping_store_count bigint, backlog_bytes bigint,
		rows_written bigint, rows_written_10m_rate float8, rows_written_1h_rate float8,
		bytes_written bigint, bytes_written_10m_rate float8, bytes_written_1h_rate float8,
		rows_looked_up bigint, rows_looked_up_10m_rate float8, rows_looked_up_1h_rate float8,
		bytes_looked_up bigint, bytes_looked_up_10m_rate float8, bytes_looked_up_1h_rate float8,
		rows_scanned bigint, rows_scanned_10m_rate float8, rows_scanned_1h_rate float8,
		bytes_scanned bigint, bytes_scanned_10m_rate float8, bytes_scanned_1h_rate float8,
		cpu_microseconds bigint, cpu_microseconds_10m_rate float8, cpu_microseconds_1h_rate float8,
		compacted_bytes bigint, compacted_bytes_10m_rate float8, compacted_bytes_1h_rate float8)
	AS 'MODULE_PATHNAME', 'dyntable_shard_status' LANGUAGE C STRICT ROWS 1;

CREATE FUNCTION dyntable.log_status(t regclass) RETURNS TABLE (
		tablet_index bigint, trimmed_row_count bigint, flushed_row_count bigint,
		total_row_count bigint, chunk_count bigint, data_bytes bigint)
	AS 'MODULE_PATHNAME', 'dyntable_log_status' LANGUAGE C STRICT ROWS 1;

-- What the tablets of a table share, its first one shows: "c", and in an ordered table "h".
CREATE VIEW dyntable.tablets AS
SELECT f.ftrelid::regclass AS table_name, i.tablet_index, p.pivot_key, p.cell,
	coalesce(l.trimmed_row_count, 0) AS trimmed_row_count,
	coalesce(l.flushed_row_count, p.flushed_row_count) AS flushed_row_count, l.total_row_count,
	coalesce(l.chunk_count, p.chunk_count) AS chunk_count,
	coalesce(l.data_bytes, p.data_bytes) AS data_bytes,
	h.uncompressed_bytes, h.memory_bytes, h.overlapping_store_count, h.backlog_bytes,
	h.rows_written, h.rows_written_10m_rate, h.rows_written_1h_rate,
	h.bytes_written, h.bytes_written_10m_rate, h.bytes_written_1h_rate,
	h.rows_looked_up, h.rows_looked_up_10m_rate, h.rows_looked_up_1h_rate,
	h.bytes_looked_up, h.bytes_looked_up_10m_rate, h.bytes_looked_up_1h_rate,
	h.rows_scanned, h.rows_scanned_10m_rate, h.rows_scanned_1h_rate,
	h.bytes_scanned, h.bytes_scanned_10m_rate, h.bytes_scanned_1h_rate,
	h.cpu_microseconds, h.cpu_microseconds_10m_rate, h.cpu_microseconds_1h_rate,
	h.compacted_bytes, h.compacted_bytes_10m_rate, h.compacted_bytes_1h_rate,
	c.blocks_read, c.blocks_cached, c.flushes, c.flushed_bytes, c.compactions, c.write_stalls,
	c.write_stall_microseconds * interval '1 microsecond' AS write_stall_time, s.last_error,
	s.last_error_time
FROM pg_catalog.pg_foreign_table f CROSS JOIN dyntable.tablet_status(f.ftrelid) s
	LEFT JOIN dyntable.shard_status(f.ftrelid) p ON true
	LEFT JOIN dyntable.log_status(f.ftrelid) l ON true
	CROSS JOIN LATERAL (SELECT coalesce(l.tablet_index, p.tablet_index, 0)) i (tablet_index)
	LEFT JOIN LATERAL (SELECT p.*) h ON i.tablet_index = p.tablet_index
	LEFT JOIN LATERAL (SELECT s.*) c ON i.tablet_index = 0;

CREATE FUNCTION dyntable.cell_status() RETURNS TABLE (
		cell bigint, memory_bytes bigint, memory_share bigint, flushes_due bigint,
		compactions_due bigint,
		rows_written_10m_rate float8, rows_written_1h_rate float8,
		bytes_written_10m_rate float8, bytes_written_1h_rate float8,
		rows_looked_up_10m_rate float8, rows_looked_up_1h_rate float8,
		bytes_looked_up_10m_rate float8, bytes_looked_up_1h_rate float8,
		rows_scanned_10m_rate float8, rows_scanned_1h_rate float8,
		bytes_scanned_10m_rate float8, bytes_scanned_1h_rate float8,
		cpu_microseconds_10m_rate float8, cpu_microseconds_1h_rate float8,
		compacted_bytes_10m_rate float8, compacted_bytes_1h_rate float8)
	AS 'MODULE_PATHNAME', 'dyntable_cell_status' LANGUAGE C ROWS 2;

CREATE VIEW dyntable.cells AS
SELECT c.*, coalesce(t.tablet_count, 0) AS tablet_count, coalesce(t.data_bytes, 0) AS data_bytes,
	coalesce(t.backlog_bytes, 0) AS backlog_bytes
FROM dyntable.cell_status() c LEFT JOIN (
	SELECT cell, count(*) AS tablet_count, sum(data_bytes)::bigint AS data_bytes,
		sum(backlog_bytes)::bigint AS backlog_bytes
	FROM dyntable.tablets GROUP BY cell) t USING (cell);

-- The balancer

CREATE TABLE dyntable.balancer_groups (
	name text PRIMARY KEY CHECK (octet_length(name) BETWEEN 1 AND 63),
	metric text NOT NULL,
	schedule text,
	max_actions integer NOT NULL DEFAULT 50 CHECK (max_actions BETWEEN 0 AND 2000)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('dyntable.balancer_groups', '');

CREATE FUNCTION dyntable.check_balancer_group() RETURNS trigger
	AS 'MODULE_PATHNAME', 'dyntable_check_balancer_group' LANGUAGE C;

CREATE TRIGGER check_group AFTER INSERT OR UPDATE ON dyntable.balancer_groups
	FOR EACH ROW EXECUTE FUNCTION dyntable.check_balancer_group();
ALTER TABLE dyntable.balancer_groups ENABLE ALWAYS TRIGGER check_group;

-- Any role can restore a dump that has no group. For a row, the trigger demands UPDATE.
GRANT SELECT, INSERT ON dyntable.balancer_groups TO PUBLIC;
GRANT UPDATE, DELETE ON dyntable.balancer_groups TO pg_database_owner;

CREATE FUNCTION dyntable.set_balancer_group(name text, metric text, schedule text DEFAULT NULL,
		max_actions integer DEFAULT 50) RETURNS void LANGUAGE sql
BEGIN ATOMIC
	INSERT INTO dyntable.balancer_groups VALUES ($1, $2, $3, $4)
	ON CONFLICT ON CONSTRAINT balancer_groups_pkey DO UPDATE
		SET metric = excluded.metric, schedule = excluded.schedule,
			max_actions = excluded.max_actions;
END;

CREATE FUNCTION dyntable.balance(dry_run boolean DEFAULT false) RETURNS TABLE (
		table_name regclass, balancer_group text, action text, tablet_index bigint,
		tablets_before bigint, tablets_after bigint, from_cell bigint, to_cell bigint, reason text)
	AS 'MODULE_PATHNAME', 'dyntable_balance' LANGUAGE C STRICT ROWS 10;

CREATE FUNCTION dyntable.balancer_history() RETURNS TABLE (action_time timestamptz,
		table_name regclass, balancer_group text, action text, tablet_index bigint,
		tablets_before bigint, tablets_after bigint, from_cell bigint, to_cell bigint, reason text)
	AS 'MODULE_PATHNAME', 'dyntable_balancer_history' LANGUAGE C ROWS 100;

CREATE VIEW dyntable.balancer_log AS
SELECT * FROM dyntable.balancer_history();

GRANT SELECT ON dyntable.tablets, dyntable.cells, dyntable.balancer_log TO PUBLIC;
