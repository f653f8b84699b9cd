-- What make_dynamic and make_static carry over, and what stops them. Their caller
-- sets search_path to pg_catalog, so every name that is printed here is qualified.

-- The option "key", as pg_get_constraintdef would print it.
CREATE FUNCTION dyntable.key_definition(option text) RETURNS text
	AS 'MODULE_PATHNAME', 'dyntable_key_definition' LANGUAGE C STRICT STABLE;

-- The relation that has the table's file and indexes.
CREATE FUNCTION dyntable.storage_of(t regclass) RETURNS regclass
	AS 'MODULE_PATHNAME', 'dyntable_storage_of' LANGUAGE C STRICT STABLE;

CREATE FUNCTION dyntable.conversion_identities(t regclass)
	RETURNS TABLE (sequence_name regclass, column_number smallint) LANGUAGE sql STABLE AS $$
	SELECT d.objid::regclass, d.refobjsubid::smallint
	FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
	WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
		AND d.refobjid = t AND d.deptype = 'i';
$$;

-- Each index and constraint as a heap table would declare it. A NOT NULL has no definition.
CREATE FUNCTION dyntable.conversion_constraints(t regclass)
	RETURNS TABLE (name name, kind "char", definition text, constraint_id oid, index_id oid)
	LANGUAGE sql STABLE AS $$
	WITH indexes AS (
		SELECT i.indexrelid, i.indisunique, c.relname,
			regexp_replace(a.amname, '^dyntable_', '') AS method,
			substr(pg_get_indexdef(i.indexrelid), 1 + length(format('CREATE %sINDEX %I ON %s USING %I ',
				CASE WHEN i.indisunique THEN 'UNIQUE ' END, c.relname, i.indrelid::regclass,
				a.amname))) AS columns,
			i.indnullsnotdistinct AS nulls_not_distinct
		FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am a ON a.oid = c.relam
		WHERE i.indrelid = dyntable.storage_of(t)
	), key (definition) AS (
		SELECT dyntable.key_definition(option_value)
		FROM pg_foreign_table, pg_options_to_table(ftoptions)
		WHERE ftrelid = t AND option_name = 'key'
	), constraints AS (
		SELECT c.oid, c.conname, i.indexrelid, i.columns, i.nulls_not_distinct,
			c.contype, CASE
				WHEN dyntable.storage_of(t) = t OR c.contype <> 'c' OR NOT c.connoinherit
					THEN c.contype
				WHEN i.indisunique THEN 'u'
				WHEN pg_get_expr(c.conbin, t) = 'true' AND EXISTS (TABLE key) THEN 'p'
				ELSE 'c' END AS kind
		FROM pg_constraint c LEFT JOIN indexes i ON i.relname = c.conname
			AND (c.contype IN ('p', 'u', 'x') OR dyntable.storage_of(t) <> t AND i.indisunique)
		WHERE c.conrelid = t AND c.contype NOT IN ('f', 't')
	)
	SELECT conname, kind, CASE
			WHEN kind = 'n' THEN NULL
			WHEN kind = contype THEN pg_get_constraintdef(oid)
			WHEN kind = 'p' THEN (TABLE key)
			WHEN nulls_not_distinct
				THEN 'UNIQUE NULLS NOT DISTINCT ' || replace(columns, ') NULLS NOT DISTINCT', ')')
			ELSE 'UNIQUE ' || columns END,
		oid, indexrelid
	FROM constraints
	UNION ALL
	SELECT relname, CASE WHEN indisunique THEN 'U' ELSE 'I' END::"char",
		format('USING %I %s', method, columns), NULL, indexrelid
	FROM indexes i WHERE NOT EXISTS (SELECT FROM constraints c WHERE c.indexrelid = i.indexrelid);
$$;

-- Every object that refers to the table, or to a part that is made anew with it, but for
-- those that conversion_steps carries. The command, if any, makes it refer to the new table.
CREATE FUNCTION dyntable.conversion_dependents(t regclass)
	RETURNS TABLE (object text, owner oid, relation regclass, command text) LANGUAGE sql STABLE AS $$
	WITH row_types AS (
		SELECT unnest(ARRAY[oid, typarray]) AS oid FROM pg_type WHERE typrelid = t
	), parts (classid, objid, keeps_name) AS (
		SELECT 'pg_class'::regclass, t::oid, true
		UNION ALL SELECT 'pg_type'::regclass, oid, true FROM row_types
		UNION ALL SELECT 'pg_class'::regclass, dyntable.storage_of(t), false
			WHERE dyntable.storage_of(t) <> t
		UNION ALL SELECT 'pg_class'::regclass, indexrelid, false FROM pg_index
			WHERE indrelid = dyntable.storage_of(t)
		UNION ALL SELECT 'pg_class'::regclass, sequence_name, false
			FROM dyntable.conversion_identities(t)
		UNION ALL SELECT 'pg_constraint'::regclass, constraint_id, false
			FROM dyntable.conversion_constraints(t) WHERE constraint_id IS NOT NULL
	), carried (classid, objid) AS (
		SELECT classid, objid FROM parts
		UNION ALL SELECT 'pg_class'::regclass, inhrelid FROM pg_inherits WHERE inhparent = t
		UNION ALL SELECT 'pg_trigger'::regclass, oid FROM pg_trigger
			WHERE tgrelid = t OR tgisinternal
		UNION ALL SELECT 'pg_statistic_ext'::regclass, oid FROM pg_statistic_ext WHERE stxrelid = t
	), links AS (
		-- tableoid is the one system column that means the same in both kinds of table.
		SELECT d.classid, d.objid, d.objsubid,
			bool_and(p.keeps_name AND (d.refobjsubid >= 0 OR d.refobjsubid = -6)) AS can_follow
		FROM parts p JOIN pg_depend d ON d.refclassid = p.classid AND d.refobjid = p.objid
		WHERE d.deptype <> 'i' AND d.classid <> 'pg_publication_rel'::regclass
			AND (d.objsubid > 0 OR (d.classid, d.objid) NOT IN (SELECT * FROM carried))
			AND NOT (d.classid = 'pg_class'::regclass AND d.deptype = 'a'
				AND d.objid IN (SELECT seqrelid FROM pg_sequence))
			AND NOT (d.classid = 'pg_attrdef'::regclass AND d.refobjsubid <> 0)
		GROUP BY 1, 2, 3
	)
	SELECT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, c.oid, 0)
			WHEN k.contype = 'f' THEN 'foreign key ' || pg_describe_object(l.classid, l.objid, 0)
			ELSE pg_describe_object(l.classid, l.objid, l.objsubid) END,
		coalesce(c.relowner, f.proowner), c.oid::regclass, CASE
			WHEN NOT l.can_follow OR c.oid = t OR c.relkind = 'm' THEN NULL
			WHEN r.rulename = '_RETURN' THEN format('CREATE OR REPLACE VIEW %s %s AS %s',
				c.oid::regclass, 'WITH (' || array_to_string(c.reloptions, ', ') || ')',
				pg_get_viewdef(c.oid))
			WHEN r.oid IS NOT NULL THEN overlay(pg_get_ruledef(r.oid) PLACING 'CREATE OR REPLACE'
				FROM 1 FOR length('CREATE'))
			WHEN f.prosqlbody IS NOT NULL AND NOT f.prorettype
					|| coalesce(f.proallargtypes, f.proargtypes::oid[]) && ARRAY(TABLE row_types)
				THEN pg_get_functiondef(f.oid) END
	FROM links l
		LEFT JOIN pg_rewrite r ON l.classid = 'pg_rewrite'::regclass AND r.oid = l.objid
		LEFT JOIN pg_class c ON c.oid = r.ev_class
		LEFT JOIN pg_proc f ON l.classid = 'pg_proc'::regclass AND f.oid = l.objid
		LEFT JOIN pg_constraint k ON l.classid = 'pg_constraint'::regclass AND k.oid = l.objid;
$$;

-- The relations to lock, in the order in which a query would.
CREATE FUNCTION dyntable.conversion_locks(t regclass) RETURNS SETOF regclass LANGUAGE sql STABLE AS $$
	SELECT relation FROM (
		SELECT 1, relation FROM dyntable.conversion_dependents(t) WHERE command IS NOT NULL
		UNION SELECT 2, inhparent FROM pg_inherits WHERE inhrelid = t
		UNION SELECT 3, t
		UNION SELECT 4, inhrelid FROM pg_inherits WHERE inhparent = t
		UNION SELECT 5, sequence_name FROM dyntable.conversion_identities(t)) l (turn, relation)
	WHERE relation IS NOT NULL
	ORDER BY turn, relation DESC;
$$;

-- The privileges on a relation and on its columns, in an order that can be replayed.
CREATE FUNCTION dyntable.conversion_grants(t regclass)
	RETURNS TABLE (grantor oid, command text) LANGUAGE sql STABLE AS $$
	SELECT nullif(g.grantor, c.relowner), format('GRANT %s %s ON %s TO %s %s', g.privilege_type,
		'(' || quote_ident(l.attname) || ')', t,
		CASE WHEN g.grantee = 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END,
		CASE WHEN g.is_grantable THEN 'WITH GRANT OPTION' END)
	FROM pg_class c,
		LATERAL (
			SELECT 0, NULL, coalesce(c.relacl,
				acldefault(CASE c.relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", c.relowner))
			UNION ALL
			SELECT attnum, attname, attacl FROM pg_attribute
			WHERE attrelid = t AND NOT attisdropped AND cardinality(attacl) > 0
		) l (attnum, attname, acl),
		unnest(l.acl) WITH ORDINALITY item (entry, place), aclexplode(ARRAY[item.entry]) g
	WHERE c.oid = t
	ORDER BY l.attnum, item.place;
$$;

-- What the catalogs alone show to be in the way.
CREATE FUNCTION dyntable.conversion_blockers(t regclass) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH self AS (
		SELECT * FROM pg_class WHERE oid = t
	), ancestors AS (
		SELECT relid FROM pg_partition_ancestors(t) WHERE relid <> t
	), parts (classid, objid) AS (
		SELECT 'pg_class'::regclass, t::oid
		UNION ALL SELECT 'pg_type'::regclass, reltype FROM self
		UNION ALL SELECT 'pg_class'::regclass, index_id FROM dyntable.conversion_constraints(t)
		UNION ALL SELECT 'pg_class'::regclass, sequence_name FROM dyntable.conversion_identities(t)
		UNION ALL SELECT 'pg_trigger'::regclass, oid FROM pg_trigger WHERE tgrelid = t
	)
	SELECT object || ' depends on the table and cannot be carried over'
	FROM dyntable.conversion_dependents(t) WHERE command IS NULL
	UNION
	SELECT object || ' belongs to another role' FROM dyntable.conversion_dependents(t)
	WHERE command IS NOT NULL AND NOT pg_has_role(owner, 'USAGE')
	UNION
	SELECT format('table %s belongs to another role', c.oid::regclass)
	FROM pg_inherits i JOIN pg_class c ON c.oid IN (i.inhrelid, i.inhparent)
	WHERE t IN (i.inhrelid, i.inhparent) AND NOT pg_has_role(c.relowner, 'USAGE')
	UNION
	SELECT format('role %s has granted privileges, and cannot be assumed', grantor::regrole)
	FROM dyntable.conversion_grants(t) WHERE NOT pg_has_role(grantor, 'MEMBER')
	UNION
	SELECT 'the table ' || problem
	FROM self, LATERAL (VALUES
		('has row-level security', relrowsecurity OR relforcerowsecurity),
		('is unlogged', relpersistence = 'u'),
		('is temporary', relpersistence = 't'),
		('is a typed table', reloftype <> 0),
		('is being detached', (SELECT bool_or(inhdetachpending) FROM pg_inherits WHERE inhrelid = t)),
		('has privileges on its row type',
			(SELECT typacl IS NOT NULL FROM pg_type WHERE oid = reltype)),
		('is filled by a subscription', t IN (SELECT srrelid FROM pg_subscription_rel)),
		('is unmounted', (SELECT state = 'unmounted' FROM dyntable.tablet_status(t)))
	) p (problem, holds)
	WHERE holds
	UNION
	SELECT format('the table is in publication %I', p.pubname)
	FROM pg_publication_tables p, self
	WHERE self.relkind = 'r' AND (p.schemaname, p.tablename) IN (
		SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid = t OR c.oid IN (TABLE ancestors))
	UNION
	SELECT format('the table is a partition under unique index %s', i.indexrelid::regclass)
	FROM pg_index i WHERE i.indrelid IN (TABLE ancestors) AND i.indisunique
	UNION
	SELECT format('index %s is not valid', indexrelid::regclass)
	FROM pg_index WHERE indrelid = dyntable.storage_of(t) AND NOT indisvalid
	UNION
	SELECT format('not-null constraint %I is not validated', conname)
	FROM pg_constraint WHERE conrelid = t AND contype = 'n' AND NOT convalidated
	UNION
	SELECT format('the table has consumer %I', consumer) FROM dyntable.consumer_status(t)
	UNION
	SELECT format('the table has producer %I', producer) FROM dyntable.producer_status(t)
	UNION
	SELECT format('the table has snapshot %I', name) FROM dyntable.snapshots WHERE table_name = t
	UNION
	SELECT format('%s is tied to extension %I', pg_describe_object(classid, objid, 0), e.extname)
	FROM parts JOIN pg_depend d USING (classid, objid) JOIN pg_extension e ON e.oid = d.refobjid
	WHERE d.deptype IN ('e', 'x') AND classid <> 'pg_type'::regclass
	UNION
	SELECT format('%s has a security label', pg_describe_object(classid, objid, l.objsubid))
	FROM parts JOIN pg_seclabel l ON l.classoid = classid AND l.objoid = objid;
$$;

-- What the other kind of table has no use for.
CREATE FUNCTION dyntable.conversion_notes(t regclass, options jsonb) RETURNS SETOF text
	LANGUAGE sql STABLE AS $$
	WITH self AS (
		SELECT * FROM pg_class WHERE oid = t
	), key AS (
		SELECT * FROM dyntable.conversion_constraints(t) WHERE kind = 'p'
	)
	SELECT what || ' is left behind' FROM (
		SELECT format('storage parameter %s of %s', o, pg_describe_object(c.tableoid, c.oid, 0))
		FROM pg_class c, unnest(c.reloptions) o
		WHERE c.oid IN (SELECT dyntable.storage_of(t) UNION ALL
			SELECT index_id FROM dyntable.conversion_constraints(t) WHERE constraint_id IS NOT NULL)
		UNION ALL
		SELECT format('the tablespace of index %s', c.oid::regclass)
		FROM self, key JOIN pg_class c ON c.oid = index_id WHERE c.reltablespace <> self.reltablespace
		UNION ALL
		SELECT format('storage parameter toast.%s', o)
		FROM self JOIN pg_class c ON c.oid = self.reltoastrelid, unnest(c.reloptions) o
		UNION ALL
		SELECT format('the comment on index %s', index_id::regclass) FROM key
		WHERE obj_description(index_id, 'pg_class') IS NOT NULL
		UNION ALL
		SELECT 'the replica identity' FROM self WHERE relkind = 'r' AND relreplident <> 'd'
		UNION ALL
		SELECT format('clustering on index %s', indexrelid::regclass)
		FROM pg_index WHERE indrelid = t AND indisclustered
		UNION ALL
		SELECT format('option %s', o) FROM pg_foreign_table, unnest(ftoptions) o
		WHERE ftrelid = t AND o NOT LIKE 'key=%'
		UNION ALL
		SELECT format('option %s of column %I', o, attname) FROM pg_attribute, unnest(attfdwoptions) o
		WHERE attrelid = t AND NOT attisdropped
	) l (what)
	UNION ALL
	SELECT format('primary key %I becomes a unique constraint', name) FROM key
	WHERE definition <> dyntable.key_definition(options ->> 'key')
	UNION ALL
	SELECT 'the columns and constraints that the table inherits become its own as well' FROM self
	WHERE NOT relispartition AND t IN (SELECT inhrelid FROM pg_inherits)
	UNION ALL
	SELECT 'without a key, the table takes no UPDATE or DELETE' FROM self
	WHERE relkind = 'r' AND options ->> 'key' IS NULL AND NOT EXISTS (TABLE key);
$$;
