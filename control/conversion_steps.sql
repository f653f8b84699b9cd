-- make_dynamic and make_static. They run ordinary commands, with the caller's rights: the
-- old table steps aside, a new one takes its name, rows and dependents, and the old one is
-- dropped without CASCADE.

-- Commands that give a new relation of the same name exactly this one's privileges.
CREATE FUNCTION dyntable.conversion_privileges(t regclass) RETURNS SETOF text
	LANGUAGE sql STABLE AS $$
	WITH defaults AS (
		SELECT DISTINCT (aclexplode(defaclacl)).grantee FROM pg_default_acl
		WHERE pg_get_userbyid(defaclrole) = current_user
	), commands AS (
		SELECT 0 AS place, format('REVOKE ALL ON %s FROM %s', t,
			CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) AS command
		FROM (TABLE defaults UNION SELECT relowner FROM pg_class WHERE oid = t) g
		UNION ALL
		SELECT place, CASE WHEN grantor IS NULL THEN command
			ELSE format('SET LOCAL ROLE %s; %s; SET LOCAL role = %L', grantor::regrole, command,
				current_setting('role')) END
		FROM dyntable.conversion_grants(t) WITH ORDINALITY g (grantor, command, place)
	)
	SELECT command FROM commands
	WHERE EXISTS (TABLE defaults) OR (SELECT relacl IS NOT NULL FROM pg_class WHERE oid = t)
		OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = t AND attacl IS NOT NULL)
	ORDER BY place;
$$;

CREATE FUNCTION dyntable.conversion_in_tablespace(t regclass, command text) RETURNS text
	LANGUAGE sql STABLE AS $$
	SELECT format('SET LOCAL default_tablespace = %L; %s', coalesce((
		SELECT s.spcname FROM pg_class c JOIN pg_tablespace s ON s.oid = c.reltablespace
		WHERE c.oid = t), ''), command);
$$;

-- The commands that the other kind of table might refuse, for a table "target" whose columns
-- come from "source". Stage 1 makes it, 2 precedes the old one's drop and 3 follows it.
CREATE FUNCTION dyntable.conversion_definition(t regclass, options jsonb, source text,
		target text, with_names boolean)
	RETURNS TABLE (stage integer, subject text, command text) LANGUAGE sql STABLE AS $$
	WITH self AS (
		SELECT relkind = 'r' AS to_dynamic, relowner FROM pg_class WHERE oid = t
	), constraints AS (
		SELECT name, kind, constraint_id, index_id,
			CASE WHEN with_names THEN quote_ident(name) END AS label,
			kind = 'p' AND to_dynamic AND NOT gives_way AS is_key,
			CASE WHEN gives_way THEN regexp_replace(definition, '^PRIMARY KEY', 'UNIQUE')
				ELSE definition END AS definition
		FROM self, dyntable.conversion_constraints(t),
			coalesce(definition <> dyntable.key_definition(options ->> 'key'), false) gives_way
		WHERE definition IS NOT NULL
	)
	SELECT stage, subject, command FROM (
		SELECT 1, 0::oid, 'the table', dyntable.conversion_in_tablespace(dyntable.storage_of(t),
			format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING GENERATED '
					'INCLUDING STORAGE INCLUDING COMPRESSION %s) USING %s %s; '
					'ALTER TABLE %1$s OWNER TO %6$s',
				target, source,
				(SELECT format(', CONSTRAINT %I %s', name, definition) FROM constraints WHERE is_key),
				CASE WHEN to_dynamic THEN 'dyntable' ELSE 'heap' END,
				(SELECT 'WITH (' || string_agg(format('%I = %L', key, value), ', ') || ')'
					FROM jsonb_each_text(options) WHERE value IS NOT NULL
						AND NOT (key = 'key' AND EXISTS (SELECT FROM constraints WHERE is_key))),
				relowner::regrole))
		FROM self
		UNION ALL
		SELECT CASE kind WHEN 'c' THEN 2 ELSE 3 END, coalesce(constraint_id, index_id),
			format('%s %I', CASE WHEN constraint_id IS NULL THEN 'index' ELSE 'constraint' END, name),
			dyntable.conversion_in_tablespace(coalesce(index_id, dyntable.storage_of(t)), CASE
				WHEN constraint_id IS NOT NULL THEN format('ALTER TABLE %s ADD %s %s',
					target, 'CONSTRAINT ' || label, definition)
				ELSE format('CREATE %s INDEX %s ON %s %s',
					CASE kind WHEN 'U' THEN 'UNIQUE' END, label, target, definition) END)
		FROM constraints WHERE NOT is_key
		UNION ALL
		SELECT 3, oid, format('trigger %I', tgname),
			overlay(definition PLACING format(' ON %s ', target)
				FROM strpos(definition, clause) FOR length(clause))
		FROM pg_trigger, pg_get_triggerdef(oid) definition, format(' ON %s ', t) clause
		WHERE tgrelid = t AND NOT tgisinternal AND tgparentid = 0
	) c (stage, age, subject, command)
	ORDER BY stage, age;
$$;

-- Tries the definition on an empty table, and takes that back.
CREATE FUNCTION dyntable.conversion_refusals(t regclass, options jsonb, scratch text)
	RETURNS SETOF text LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
	step record;
	reason text;
BEGIN
	FOR step IN SELECT * FROM dyntable.conversion_definition(t, options, t::text, scratch, false)
	LOOP
		BEGIN
			EXECUTE step.command;
		EXCEPTION WHEN read_only_sql_transaction OR lock_not_available OR transaction_rollback THEN
			RAISE;
		WHEN OTHERS THEN
			GET STACKED DIAGNOSTICS reason = PG_EXCEPTION_DETAIL;
			RETURN NEXT replace(concat_ws(': ', step.subject, SQLERRM, nullif(reason, '')),
				(parse_ident(scratch))[2], (SELECT relname FROM pg_class WHERE oid = t));
			EXIT WHEN step.stage = 1;
		END;
	END LOOP;
	RAISE SQLSTATE 'DT001';
EXCEPTION WHEN SQLSTATE 'DT001' THEN
	RETURN;
END $$;

CREATE FUNCTION dyntable.conversion_identity_steps(t regclass) RETURNS SETOF text
	LANGUAGE plpgsql STABLE AS $$
DECLARE
	i record;
	position record;
BEGIN
	FOR i IN
		SELECT sequence_name, a.attname, a.attidentity, s.*
		FROM dyntable.conversion_identities(t) JOIN pg_sequence s ON s.seqrelid = sequence_name
			JOIN pg_attribute a ON a.attrelid = t AND a.attnum = column_number
	LOOP
		EXECUTE format('SELECT last_value, is_called FROM %s', i.sequence_name) INTO position;
		RETURN NEXT format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s '
				'START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE)',
			t, i.attname, CASE i.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
			i.sequence_name, i.seqstart, i.seqincrement, i.seqmin, i.seqmax, i.seqcache,
			CASE WHEN NOT i.seqcycle THEN 'NO' END);
		RETURN NEXT format('SELECT setval(%L, %s, %L)', i.sequence_name, position.last_value,
			position.is_called);
		RETURN NEXT format('COMMENT ON SEQUENCE %s IS %L', i.sequence_name,
			obj_description(i.sequence_name, 'pg_class'));
		RETURN QUERY SELECT dyntable.conversion_privileges(i.sequence_name);
	END LOOP;
END $$;

-- Settings and comments, in no particular order.
CREATE FUNCTION dyntable.conversion_details(t regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH columns AS (
		-- Some servers keep a version of their own among the options.
		SELECT attname, attnum, attstattarget, (SELECT string_agg(o, ', ') FROM unnest(attoptions) o
			WHERE NOT starts_with(o, 'pg_attver=')) AS options
		FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND NOT attisdropped
	), constraints AS (
		SELECT name, constraint_id, CASE WHEN kind <> 'p' THEN index_id END AS index_id
		FROM dyntable.conversion_constraints(t)
	), statistics AS (
		SELECT oid, stxowner, stxstattarget, format('%s.%I', stxnamespace::regnamespace, stxname) AS name
		FROM pg_statistic_ext WHERE stxrelid = t
	)
	SELECT format('ALTER TABLE ONLY %s ALTER %I SET STATISTICS %s', t, attname, attstattarget)
	FROM columns WHERE attstattarget >= 0
	UNION ALL
	SELECT format('ALTER TABLE ONLY %s ALTER %I SET (%s)', t, attname, options)
	FROM columns WHERE options IS NOT NULL
	UNION ALL
	SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', index_id::regclass, attnum, attstattarget)
	FROM constraints JOIN pg_attribute ON attrelid = index_id WHERE attstattarget >= 0
	UNION ALL
	SELECT format('ALTER STATISTICS %s SET STATISTICS %s; ALTER STATISTICS %1$s OWNER TO %3$s',
		name, coalesce(stxstattarget, -1), stxowner::regrole)
	FROM statistics
	UNION ALL
	SELECT format('ALTER TABLE %s %s TRIGGER %I', t,
		CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END,
		tgname)
	FROM pg_trigger WHERE tgrelid = t AND NOT tgisinternal AND tgenabled <> 'O'
	UNION ALL
	SELECT format('COMMENT ON %s IS %L', object, comment) FROM (
		SELECT format('TABLE %s', t), obj_description(t, 'pg_class')
		UNION ALL SELECT format('TYPE %s', t), obj_description(oid, 'pg_type')
			FROM pg_type WHERE typrelid = t
		UNION ALL SELECT format('COLUMN %s.%I', t, attname), col_description(t, attnum) FROM columns
		UNION ALL SELECT format('CONSTRAINT %I ON %s', name, t),
			obj_description(constraint_id, 'pg_constraint') FROM constraints
		UNION ALL SELECT format('INDEX %s', index_id::regclass), obj_description(index_id, 'pg_class')
			FROM constraints
		UNION ALL SELECT format('TRIGGER %I ON %s', tgname, t), obj_description(oid, 'pg_trigger')
			FROM pg_trigger WHERE tgrelid = t
		UNION ALL SELECT format('STATISTICS %s', name), obj_description(oid, 'pg_statistic_ext')
			FROM statistics
	) c (object, comment)
	WHERE comment IS NOT NULL;
$$;

-- All the commands, in order. The old table will be called "scratch".
CREATE FUNCTION dyntable.conversion_steps(t regclass, options jsonb, scratch text)
	RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
DECLARE
	columns text := string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
		WHERE attrelid = t AND attnum > 0 AND NOT attisdropped AND attgenerated = '';
BEGIN
	RETURN NEXT format('ALTER TABLE %s RENAME TO %I', t, (parse_ident(scratch))[2]);
	RETURN QUERY SELECT command
		FROM dyntable.conversion_definition(t, options - 'state', scratch, t::text, true)
		WHERE stage = 1;

	-- TRUNCATE makes a read of the past fail, where it would find the table empty.
	RETURN NEXT format('TRUNCATE %s', t);
	RETURN NEXT format('INSERT INTO %s %s SELECT %s FROM ONLY %s',
		t, '(' || columns || ')', columns, scratch);
	RETURN QUERY SELECT command FROM dyntable.conversion_definition(t, options, scratch, t::text, true)
		WHERE stage = 2;

	RETURN QUERY SELECT command FROM dyntable.conversion_dependents(t);
	RETURN QUERY SELECT format('ALTER TABLE %s INHERIT %s; ALTER TABLE %1$s NO INHERIT %3$s',
			inhrelid::regclass, t, scratch)
		FROM pg_inherits WHERE inhparent = t;
	RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', d.objid::regclass, t, a.attname)
		FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
			JOIN pg_attribute a ON a.attrelid = t AND a.attnum = d.refobjsubid
		WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
			AND d.refobjid = t AND d.deptype = 'a';
	RETURN NEXT format('DROP TABLE %s RESTRICT', scratch);

	RETURN QUERY SELECT command FROM dyntable.conversion_definition(t, options, scratch, t::text, true)
		WHERE stage = 3;
	RETURN NEXT 'SET LOCAL default_tablespace = ''''';
	RETURN QUERY SELECT dyntable.conversion_identity_steps(t);
	RETURN QUERY SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = t;
	RETURN QUERY SELECT CASE WHEN c.relispartition
			THEN format('ALTER TABLE %s ATTACH PARTITION %s %s', i.inhparent::regclass, t,
				pg_get_expr(c.relpartbound, t))
			ELSE format('ALTER TABLE %s INHERIT %s', t, i.inhparent::regclass) END
		FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
		WHERE i.inhrelid = t ORDER BY i.inhseqno;
	RETURN QUERY SELECT dyntable.conversion_details(t);
	RETURN QUERY SELECT dyntable.conversion_privileges(t);
	RETURN NEXT format('ANALYZE %s', t);
	RETURN QUERY SELECT format('ALTER TABLE %s SET (state = %L)', t, options ->> 'state')
		WHERE options ->> 'state' IS NOT NULL;
END $$;

CREATE FUNCTION dyntable.conversion_check(t regclass, to_dynamic boolean) RETURNS void
	LANGUAGE plpgsql STABLE AS $$
DECLARE
	self pg_class := c FROM pg_class c WHERE oid = t;
BEGIN
	IF self.oid IS NULL THEN
		RAISE undefined_table USING MESSAGE = format('relation with OID %s does not exist', t::oid);
	ELSIF NOT to_dynamic AND dyntable.storage_of(t) = t THEN
		RAISE wrong_object_type USING MESSAGE = format('"%s" is not a dynamic table', self.relname),
			HINT = 'The view dyntable.tables lists the dynamic tables.';
	ELSIF to_dynamic AND (self.relkind <> 'r' OR self.relnamespace = 'pg_catalog'::regnamespace
			OR self.relam = (SELECT oid FROM pg_am WHERE amname = 'dyntable_storage')) THEN
		RAISE wrong_object_type USING MESSAGE = format('"%s" is not an ordinary table', self.relname),
			HINT = CASE WHEN self.relkind = 'p' THEN 'Convert its partitions, one by one.'
				WHEN dyntable.storage_of(t) <> t THEN 'It is a dynamic table already.'
				ELSE 'Copy its rows with CREATE TABLE ... USING dyntable AS.' END;
	ELSIF NOT pg_has_role(self.relowner, 'USAGE') THEN
		RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', self.relname);
	END IF;
END $$;

-- The settings make definitions print in full and read back the same, and the copy current.
CREATE FUNCTION dyntable.convert(t regclass, to_dynamic boolean, options jsonb, dry_run boolean)
	RETURNS TABLE (kind text, detail text) LANGUAGE plpgsql STRICT
	SET search_path = pg_catalog, pg_temp SET default_tablespace = '' SET jit = off
	SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3
	SET dyntable.read_timestamp = '' SET dyntable.enable_dynamic_store_read = on AS $$
DECLARE
	scratch text := format('%s.dyntable_conversion_%s', relnamespace::regnamespace, pg_backend_pid())
		FROM pg_class WHERE oid = t;
	table_name text := t;
	blockers text[];
	command text;
BEGIN
	PERFORM dyntable.conversion_check(t, to_dynamic);
	IF jsonb_typeof(options) <> 'object' THEN
		RAISE invalid_parameter_value USING MESSAGE = 'options must be a JSON object',
			HINT = 'For example: {"compression": "zstd"}.';
	ELSIF NOT dry_run AND current_setting('transaction_isolation') NOT LIKE 'read %' THEN
		RAISE invalid_transaction_state USING
			MESSAGE = format('cannot convert table %s at this isolation level', t),
			DETAIL = 'The copy would miss what others commit before the table is locked.',
			HINT = 'Use READ COMMITTED.';
	END IF;

	IF NOT dry_run THEN
		PERFORM dyntable.conversion_lock(l)
		FROM dyntable.conversion_locks(t) WITH ORDINALITY o (l, turn) ORDER BY turn;
		PERFORM dyntable.conversion_check(t, to_dynamic);
	END IF;
	blockers := ARRAY(SELECT b FROM dyntable.conversion_blockers(t) b ORDER BY b COLLATE "C")
		|| ARRAY(SELECT dyntable.conversion_refusals(t, options, scratch));

	IF dry_run THEN
		RETURN QUERY SELECT 'blocker', unnest(blockers);
		RETURN QUERY SELECT 'note', dyntable.conversion_notes(t, options);
		RETURN QUERY SELECT 'lock',
			'ACCESS EXCLUSIVE on ' || pg_describe_object('pg_class'::regclass, l, 0)
			FROM dyntable.conversion_locks(t) l;
		RETURN;
	ELSIF blockers <> '{}' THEN
		RAISE object_not_in_prerequisite_state USING
			MESSAGE = format('cannot convert table %s', t),
			DETAIL = array_to_string(blockers, E'\n'),
			HINT = 'Remove these first. The argument dry_run lists them without locking the table.';
	END IF;

	FOR detail IN SELECT dyntable.conversion_notes(t, options) LOOP
		RAISE NOTICE '%', detail;
	END LOOP;
	FOREACH command IN ARRAY ARRAY(SELECT dyntable.conversion_steps(t, options, scratch)) LOOP
		EXECUTE command;
	END LOOP;
	RETURN QUERY SELECT 'converted', table_name;
END $$;

-- Unlike LOCK TABLE, it takes views and sequences, and one alone. It skips another role's.
CREATE FUNCTION dyntable.conversion_lock(t regclass) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_conversion_lock' LANGUAGE C STRICT;

CREATE FUNCTION dyntable.make_dynamic(t regclass, options jsonb DEFAULT '{}',
		dry_run boolean DEFAULT false)
	RETURNS TABLE (kind text, detail text) LANGUAGE sql AS $$
	SELECT * FROM dyntable.convert(t, true, coalesce(options, '{}'), dry_run);
$$;

CREATE FUNCTION dyntable.make_static(t regclass, dry_run boolean DEFAULT false)
	RETURNS TABLE (kind text, detail text) LANGUAGE sql AS $$
	SELECT * FROM dyntable.convert(t, false, '{}', dry_run);
$$;
