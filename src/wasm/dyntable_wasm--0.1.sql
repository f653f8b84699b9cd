\echo Use "CREATE EXTENSION dyntable_wasm" to load this file. \quit

CREATE SCHEMA dyntable_wasm;
COMMENT ON SCHEMA dyntable_wasm IS 'holds WebAssembly modules, each as a function';

CREATE FUNCTION dyntable.wasm_module_handler() RETURNS language_handler
	AS 'MODULE_PATHNAME', 'dyntable_wasm_module_handler' LANGUAGE C;

CREATE LANGUAGE wasm_module HANDLER dyntable.wasm_module_handler;
COMMENT ON LANGUAGE wasm_module IS 'stores a WebAssembly module, in base64';

CREATE FUNCTION dyntable.wasm_call_handler() RETURNS language_handler
	AS 'MODULE_PATHNAME', 'dyntable_wasm_call_handler' LANGUAGE C;

CREATE FUNCTION dyntable.wasm_validator(oid) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_wasm_validator' LANGUAGE C STRICT;

CREATE TRUSTED LANGUAGE wasm
	HANDLER dyntable.wasm_call_handler VALIDATOR dyntable.wasm_validator;
COMMENT ON LANGUAGE wasm IS 'calls an export of a WebAssembly module';

-- Whoever is granted these two manages all modules.

CREATE FUNCTION dyntable.create_wasm_module(name text, module bytea, replace boolean = false)
	RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_wasm_create_module'
	LANGUAGE C SECURITY DEFINER SET search_path = pg_catalog, pg_temp;

CREATE FUNCTION dyntable.drop_wasm_module(name text) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_wasm_drop_module'
	LANGUAGE C SECURITY DEFINER SET search_path = pg_catalog, pg_temp;

REVOKE ALL ON FUNCTION dyntable.create_wasm_module, dyntable.drop_wasm_module FROM PUBLIC;

CREATE FUNCTION dyntable.wasm_exports(name text)
	RETURNS TABLE (export_name text, argument_types regtype[], result_type regtype,
		takes_nulls boolean)
	AS 'MODULE_PATHNAME', 'dyntable_wasm_exports' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE VIEW dyntable.wasm_modules AS
SELECT m.proname::text AS name,
	octet_length(bytes)::bigint AS size,
	sha256(bytes),
	ARRAY(SELECT d.objid::regprocedure FROM pg_depend d
		WHERE d.refclassid = m.tableoid AND d.refobjid = m.oid AND d.classid = m.tableoid
		ORDER BY d.objid) AS functions
FROM (
	-- OFFSET keeps the planner from decoding other functions' sources.
	SELECT p.tableoid, p.oid, p.proname, p.prosrc
	FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
	WHERE l.lanname = 'wasm_module' OFFSET 0
) m, decode(m.prosrc, 'base64') bytes;

GRANT SELECT ON dyntable.wasm_modules TO PUBLIC;
