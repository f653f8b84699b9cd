
-- Shards: partitions that postgres_fdw reads from dynamic tables on other servers.

-- postgres_fdw sends only queries and writes. This view, which every shard has, turns them
-- into settings and commands, so that those are part of postgres_fdw's remote transaction.
CREATE VIEW dyntable.shard_link AS
	SELECT current_setting('dyntable.read_timestamp') AS read_timestamp,
		NULL::text AS search_path, NULL::text AS command;
GRANT SELECT ON dyntable.shard_link TO PUBLIC;

-- A condition is the only way in from a read-only transaction, and postgres_fdw ships only
-- immutable ones. The first argument keeps the call from being folded on the way.
CREATE FUNCTION dyntable.shard_adopts_time(present text, wanted text) RETURNS boolean
	LANGUAGE sql IMMUTABLE STRICT
	RETURN set_config('dyntable.read_timestamp', wanted, true) IS NOT NULL;

CREATE FUNCTION dyntable.shard_obeys() RETURNS trigger
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	PERFORM set_config('search_path', NEW.search_path, true);
	EXECUTE NEW.command;
	RETURN NEW;
END $$;

CREATE TRIGGER obey INSTEAD OF INSERT ON dyntable.shard_link
	FOR EACH ROW EXECUTE FUNCTION dyntable.shard_obeys();

CREATE FUNCTION dyntable.shard_time_is_sent(server oid) RETURNS void
	AS 'MODULE_PATHNAME', 'dyntable_shard_time_is_sent' LANGUAGE C STRICT;

CREATE VIEW dyntable.shards AS
	SELECT s.srvname AS shard_name, c.oid::regclass AS link
	FROM pg_foreign_server s JOIN pg_foreign_table f ON f.ftserver = s.oid
		JOIN pg_class c ON c.oid = f.ftrelid
	WHERE s.srvtype = 'dyntable' AND c.relnamespace = 'dyntable'::regnamespace
		AND 'table_name=shard_link' = ANY (f.ftoptions);
GRANT SELECT ON dyntable.shards TO PUBLIC;

CREATE FUNCTION dyntable.shard_link_of(shard name) RETURNS regclass
	LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	result regclass := (SELECT min(link::oid) FROM dyntable.shards WHERE shard_name = shard);
BEGIN
	IF result IS NULL THEN
		RAISE undefined_object USING MESSAGE = format('shard "%s" does not exist', shard),
			HINT = 'Add it with dyntable.add_shard().';
	END IF;
	RETURN result;
END $$;

-- An object's members as the list of an OPTIONS clause.
CREATE FUNCTION dyntable.shard_options(defaults jsonb, options jsonb) RETURNS text
	LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF jsonb_typeof(options) IS DISTINCT FROM 'object' THEN
		RAISE invalid_parameter_value USING MESSAGE = 'options must be a JSON object',
			HINT = 'Write them as {"name": "value"}.';
	END IF;
	RETURN (SELECT 'OPTIONS (' || string_agg(format('%I %L', key, value), ', ') || ')'
		FROM jsonb_each_text(defaults || options) WHERE value IS NOT NULL);
END $$;

CREATE FUNCTION dyntable.add_shard(shard name, options jsonb) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	link text := format('dyntable.%I', shard || '$link');
BEGIN
	IF NOT EXISTS (SELECT FROM pg_foreign_data_wrapper WHERE fdwname = 'postgres_fdw') THEN
		RAISE undefined_object USING MESSAGE = format('shard "%s" needs postgres_fdw', shard),
			HINT = 'Run CREATE EXTENSION postgres_fdw.';
	END IF;
	EXECUTE format('CREATE SERVER %I TYPE %L FOREIGN DATA WRAPPER postgres_fdw %s', shard,
		'dyntable', dyntable.shard_options('{"extensions": "dyntable_fdw",
			"async_capable": true, "batch_size": 1000, "fetch_size": 1000}', options));
	EXECUTE format($f$
		CREATE FOREIGN TABLE %s (read_timestamp text, search_path text, command text) SERVER %I
			OPTIONS (schema_name 'dyntable', table_name 'shard_link', use_remote_estimate 'false');
		GRANT SELECT ON %1$s TO PUBLIC$f$, link, shard);
END $$;

-- These two have no search path of their own, because they pass the caller's on.
CREATE FUNCTION dyntable.run_on_shard(shard name, command text) RETURNS void
	LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE pg_catalog.format('INSERT INTO %s (search_path, command) VALUES ($1, $2)',
			dyntable.shard_link_of(shard))
		USING pg_catalog.current_setting('search_path'), command;
END $$;

CREATE FUNCTION dyntable.shards_of(t regclass) RETURNS SETOF name
	LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	RETURN QUERY SELECT DISTINCT s.srvname
		FROM pg_partition_tree(t) p JOIN pg_foreign_table f ON f.ftrelid = p.relid
			JOIN pg_foreign_server s ON s.oid = f.ftserver
		WHERE s.srvtype = 'dyntable' ORDER BY 1;
	IF NOT FOUND THEN
		RAISE wrong_object_type USING MESSAGE = format('"%s" has no partition on a shard', t),
			HINT = 'Spread it with dyntable.distribute().';
	END IF;
END $$;

CREATE FUNCTION dyntable.run_on_shards(t regclass, command text) RETURNS void
	LANGUAGE plpgsql AS $$
BEGIN
	PERFORM dyntable.run_on_shard(shard, command) FROM dyntable.shards_of(t) shard;
END $$;

-- Refuses what would let a key repeat across shards, or a row lie on the wrong one.
CREATE FUNCTION dyntable.shard_check_table(t regclass, key name[]) RETURNS void
	LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	layout pg_partitioned_table := (SELECT p FROM pg_partitioned_table p WHERE partrelid = t);
	part record;
BEGIN
	IF layout.partrelid IS NULL OR (SELECT relispartition FROM pg_class WHERE oid = t) THEN
		RAISE wrong_object_type
			USING MESSAGE = format('"%s" is not a top-level partitioned table', t),
			HINT = 'Create it with PARTITION BY HASH or PARTITION BY RANGE.';
	ELSIF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = t), 'USAGE') THEN
		RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', t);
	END IF;
	FOR part IN
		SELECT attname, typtype FROM unnest(layout.partattrs) number
			LEFT JOIN pg_attribute ON attrelid = t AND attnum = number
			LEFT JOIN pg_type y ON y.oid = atttypid
	LOOP
		IF key IS NOT NULL AND (part.attname = ANY (key)) IS NOT TRUE THEN
			RAISE feature_not_supported
				USING MESSAGE = format('key of table "%s" must include its partition key', t),
				DETAIL = 'Each shard can keep only its own keys unique.',
				HINT = 'Partition the table by columns of the key.';
		ELSIF layout.partstrat = 'h' AND part.typtype = 'e' THEN
			RAISE feature_not_supported
				USING MESSAGE = format('cannot shard table "%s" by the hash of an enum', t),
				DETAIL = 'An enum value hashes differently on each server.',
				HINT = 'Partition the table by list, or by another column.';
		END IF;
	END LOOP;
END $$;

-- postgres_fdw enforces no constraint, so the shard's copy of the table has to.
CREATE FUNCTION dyntable.shard_table_definition(t regclass) RETURNS text
	LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
	SELECT format('CREATE TABLE %s (%s) PARTITION BY %s', t,
		string_agg(definition, ', ' ORDER BY place), pg_get_partkeydef(t))
	FROM (
		SELECT attnum, concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
			'COLLATE ' || nullif(attcollation, typcollation)::regcollation,
			CASE WHEN attnotnull THEN 'NOT NULL' END,
			CASE WHEN attgenerated <> '' THEN format('GENERATED ALWAYS AS (%s) %s',
				pg_get_expr(adbin, t), CASE attgenerated WHEN 's' THEN 'STORED' END) END)
		FROM pg_attribute JOIN pg_type y ON y.oid = atttypid
			LEFT JOIN pg_attrdef ON adrelid = t AND adnum = attnum
		WHERE attrelid = t AND attnum > 0
		UNION ALL
		SELECT NULL, format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid))
		FROM pg_constraint WHERE conrelid = t AND contype = 'c'
	) parts (place, definition);
$$;

-- The shard gets the partitioned table too: its bounds then stop an UPDATE that would leave
-- a row where no lookup finds it. The settings make definitions read back the same.
CREATE FUNCTION dyntable.create_on_shard(partition regclass, key name[] DEFAULT NULL,
		options jsonb DEFAULT '{}') RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
	SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3 AS $$
DECLARE
	self record;
BEGIN
	SELECT inhparent::regclass AS parent, srvname AS shard, ftserver,
			pg_get_expr(relpartbound, c.oid) AS bound,
			EXISTS (SELECT FROM pg_options_to_table(ftoptions)
				WHERE option_name IN ('schema_name', 'table_name')) AS is_renamed
		INTO self
		FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid
			JOIN pg_foreign_table ON ftrelid = c.oid JOIN pg_foreign_server s ON s.oid = ftserver
		WHERE c.oid = partition AND relispartition;
	IF NOT FOUND OR self.is_renamed OR self.bound = 'DEFAULT' THEN
		RAISE wrong_object_type
			USING MESSAGE = format('"%s" is not a plain foreign partition', partition),
			HINT = 'Create it with CREATE FOREIGN TABLE ... PARTITION OF ... FOR VALUES ... '
				'SERVER shard, without the options schema_name and table_name.';
	ELSIF options ? 'key' THEN
		RAISE invalid_parameter_value
			USING MESSAGE = format('key of table "%s" is not an option here', self.parent),
			HINT = 'Pass its columns in the argument "key".';
	END IF;
	PERFORM dyntable.shard_check_table(self.parent, key);

	IF NOT EXISTS (SELECT FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid
			WHERE inhparent = self.parent AND ftserver = self.ftserver AND inhrelid <> partition) THEN
		PERFORM dyntable.run_on_shard(self.shard, dyntable.shard_table_definition(self.parent));
	END IF;
	PERFORM dyntable.run_on_shard(self.shard,
		format('CREATE FOREIGN TABLE %s PARTITION OF %s %s SERVER dyntable %s',
			partition, self.parent, self.bound, dyntable.shard_options(jsonb_build_object('key',
				(SELECT string_agg(quote_ident(c), ', ') FROM unnest(key) c)), options)));

	-- A renamed partition must go on naming the same table.
	EXECUTE (SELECT format('ALTER FOREIGN TABLE %s OPTIONS (schema_name %L, table_name %L)',
			partition, nspname, relname)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = partition);
END $$;

-- The FOR VALUES clauses of "parts" partitions.
CREATE FUNCTION dyntable.shard_bounds(t regclass, parts integer, pivot_keys jsonb)
	RETURNS text[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	layout pg_partitioned_table := (SELECT p FROM pg_partitioned_table p WHERE partrelid = t);
	edges text[];
BEGIN
	IF layout.partstrat = 'l' THEN
		RAISE feature_not_supported
			USING MESSAGE = format('cannot distribute list-partitioned table "%s"', t),
			HINT = 'Create each partition, and call dyntable.create_on_shard() for it.';
	ELSIF layout.partstrat = 'h' THEN
		IF pivot_keys IS NOT NULL THEN
			RAISE invalid_parameter_value
				USING MESSAGE = format('hash-partitioned table "%s" takes no pivot keys', t),
				HINT = 'Leave pivot_keys out.';
		END IF;
		RETURN ARRAY(SELECT format('WITH (MODULUS %s, REMAINDER %s)', parts, i)
			FROM generate_series(0, parts - 1) i);
	END IF;

	pivot_keys := coalesce(pivot_keys, '[]');
	IF NOT coalesce(jsonb_path_match(pivot_keys, 'strict $.size() == $count && !exists($[*] ?
			(@.type() != "array" || @.size() == 0 || @.size() > $width))',
			jsonb_build_object('count', parts - 1, 'width', layout.partnatts), true), false) THEN
		RAISE invalid_parameter_value
			USING MESSAGE = format('invalid pivot keys for table "%s"', t),
			DETAIL = format('%s shards need %s keys of at most %s values.',
				parts, parts - 1, layout.partnatts),
			HINT = 'Give the first key of each shard after the first, as in [[100], [200]].';
	END IF;
	edges := ARRAY(SELECT (
			SELECT string_agg(CASE WHEN place = parts + 1 THEN 'MAXVALUE'
				WHEN i >= jsonb_array_length(pivot) THEN 'MINVALUE'
				ELSE quote_nullable(pivot ->> i) END, ', ' ORDER BY i)
			FROM generate_series(0, layout.partnatts - 1) i)
		FROM jsonb_array_elements('[[]]' || pivot_keys || '[[]]') WITH ORDINALITY p (pivot, place)
		ORDER BY place);
	RETURN ARRAY(SELECT format('FROM (%s) TO (%s)', edges[i], edges[i + 1])
		FROM generate_series(1, parts) i);
END $$;

CREATE FUNCTION dyntable.distribute(t regclass, shards name[], key name[] DEFAULT NULL,
		pivot_keys jsonb DEFAULT NULL, options jsonb DEFAULT '{}') RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	part record;
BEGIN
	PERFORM dyntable.shard_check_table(t, key);
	IF coalesce(cardinality(shards), 0) = 0 THEN
		RAISE invalid_parameter_value USING MESSAGE = format('no shards given for table "%s"', t),
			HINT = 'The view dyntable.shards lists them.';
	END IF;
	IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = t AND attgenerated = 's') THEN
		RAISE WARNING 'rows of sharded table "%" cannot be updated or deleted from here', t
			USING DETAIL = 'postgres_fdw needs a ctid for a table with a stored generated column.',
			HINT = 'Change them with dyntable.run_on_shards().';
	END IF;
	FOR part IN
		SELECT shard, bound, relowner::regrole AS owner,
			format('%s.%I', relnamespace::regnamespace, relname || '_' || place - 1) AS name
		FROM pg_class, unnest(shards, dyntable.shard_bounds(t, cardinality(shards), pivot_keys))
			WITH ORDINALITY p (shard, bound, place)
		WHERE oid = t ORDER BY place
	LOOP
		PERFORM dyntable.shard_link_of(part.shard);
		EXECUTE format('CREATE FOREIGN TABLE %s PARTITION OF %s FOR VALUES %s SERVER %I; '
			'ALTER TABLE %1$s OWNER TO %5$s', part.name, t, part.bound, part.shard, part.owner);
		PERFORM dyntable.create_on_shard(part.name::regclass, key, options);
	END LOOP;
END $$;

CREATE FUNCTION dyntable.read_shards_at(ts text) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	shard record;
	adopted text;
BEGIN
	IF ts IS NULL THEN
		RAISE null_value_not_allowed USING MESSAGE = 'point in time for shards must not be null',
			HINT = 'An empty string returns to the present.';
	END IF;
	-- The setting turns a time into a number, which means the same in any time zone.
	PERFORM set_config('dyntable.read_timestamp', ts, true);
	ts := current_setting('dyntable.read_timestamp');

	FOR shard IN
		SELECT DISTINCT shard_name, link, srvid
		FROM dyntable.shards JOIN pg_user_mappings ON srvname = shard_name
		WHERE umuser = 0 OR usename = current_user ORDER BY shard_name
	LOOP
		EXECUTE format('SELECT read_timestamp FROM %s '
			'WHERE dyntable.shard_adopts_time(read_timestamp, $1)', shard.link) INTO adopted USING ts;
		IF adopted IS DISTINCT FROM ts THEN
			RAISE object_not_in_prerequisite_state
				USING MESSAGE = format('could not send a point in time to shard "%s"', shard.shard_name),
				HINT = 'The server''s option "extensions" must list dyntable_fdw.';
		END IF;
		PERFORM dyntable.shard_time_is_sent(shard.srvid);
	END LOOP;
END $$;

CREATE FUNCTION dyntable.read_shards_at(ts bigint) RETURNS void
	LANGUAGE sql RETURN dyntable.read_shards_at(ts::text);

CREATE FUNCTION dyntable.read_shards_at(ts timestamptz) RETURNS void
	LANGUAGE sql RETURN dyntable.read_shards_at(dyntable.from_timestamptz(ts));
