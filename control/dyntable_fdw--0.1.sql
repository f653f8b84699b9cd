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
