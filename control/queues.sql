
-- Ordered tables and queues

CREATE FUNCTION dyntable.trim(t regclass, tablet_index bigint, row_count bigint) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_trim' LANGUAGE C;

CREATE FUNCTION dyntable.register_consumer(t regclass, name text, vital boolean DEFAULT true,
		role regrole DEFAULT NULL) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_register_consumer' LANGUAGE C;

CREATE FUNCTION dyntable.unregister_consumer(t regclass, name text) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_unregister_consumer' LANGUAGE C;

CREATE FUNCTION dyntable.pull_queue(t anyelement, consumer text, max_rows bigint,
		timeout interval DEFAULT '0', tablet_index bigint DEFAULT NULL) RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME', 'dyntable_pull_queue' LANGUAGE C ROWS 100;

CREATE FUNCTION dyntable.consume(t anyelement, consumer text, max_rows bigint,
		timeout interval DEFAULT '0', tablet_index bigint DEFAULT NULL) RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME', 'dyntable_consume' LANGUAGE C ROWS 100;

CREATE FUNCTION dyntable.advance_consumer(t regclass, consumer text, tablet_index bigint,
		new_offset bigint, old_offset bigint DEFAULT NULL) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_advance_consumer' LANGUAGE C;

CREATE FUNCTION dyntable.create_producer_session(t regclass, producer text,
		role regrole DEFAULT NULL, OUT epoch bigint, OUT sequence_number bigint)
	AS 'MODULE_PATHNAME', 'dyntable_create_producer_session' LANGUAGE C;

CREATE FUNCTION dyntable.drop_producer_session(t regclass, producer text) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_drop_producer_session' LANGUAGE C;

CREATE FUNCTION dyntable.push_queue(t regclass, producer text, epoch bigint,
		sequence_number bigint, "rows" jsonb,
		OUT last_sequence_number bigint, OUT skipped_row_count bigint)
	AS 'MODULE_PATHNAME', 'dyntable_push_queue' LANGUAGE C;

CREATE FUNCTION dyntable.consumer_status(t regclass) RETURNS TABLE (
		consumer text, vital boolean, role regrole, tablet_index bigint, next_offset bigint,
		lag_rows bigint, lost_rows bigint, oldest_unread_time timestamptz)
	AS 'MODULE_PATHNAME', 'dyntable_consumer_status' LANGUAGE C STRICT ROWS 1;

CREATE FUNCTION dyntable.producer_status(t regclass) RETURNS TABLE (
		producer text, role regrole, epoch bigint, sequence_number bigint)
	AS 'MODULE_PATHNAME', 'dyntable_producer_status' LANGUAGE C STRICT ROWS 1;

CREATE VIEW dyntable.consumers AS
SELECT f.ftrelid::regclass AS table_name, s.*,
	greatest(clock_timestamp() - s.oldest_unread_time, '0') AS lag_time
FROM pg_catalog.pg_foreign_table f, dyntable.consumer_status(f.ftrelid) s;

CREATE VIEW dyntable.producers AS
SELECT f.ftrelid::regclass AS table_name, s.*
FROM pg_catalog.pg_foreign_table f, dyntable.producer_status(f.ftrelid) s;

GRANT SELECT ON dyntable.consumers, dyntable.producers TO PUBLIC;
