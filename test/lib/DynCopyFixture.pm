# A database with every shape of dynamic table that a dump or an upgrade must keep.
package DynCopyFixture;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(create_fixture describe_tables);

# create_fixture(NODE, DATABASE)
#
# The database must have the extension.  Some rows are in chunks and some are not.
sub create_fixture
{
	my ($node, $database) = @_;

	$node->safe_psql($database, <<'SQL');
CREATE ROLE keeper;
CREATE ROLE reader;
GRANT USAGE ON FOREIGN SERVER dyntable TO keeper;
CREATE SCHEMA app AUTHORIZATION keeper;
GRANT USAGE ON SCHEMA app TO reader;
SET ROLE keeper;
SET search_path = app;
SET default_table_access_method = dyntable;

CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE TABLE moods (mood mood PRIMARY KEY, others mood[]);
INSERT INTO moods SELECT m, ARRAY[m, 'sad'] FROM unnest(enum_range(NULL::mood)) m;
CREATE INDEX ON moods USING gin (others);
SELECT dyntable.reshard('moods', pivot_keys => '[["glad"], ["calm"]]');

CREATE TABLE accounts (
	id bigint GENERATED ALWAYS AS IDENTITY CONSTRAINT by_id PRIMARY KEY,
	doomed int2,
	balance numeric NOT NULL,
	twice numeric GENERATED ALWAYS AS (balance * 2) STORED,
	note text) WITH (compression = 'zstd:5', block_size = '1kB');
INSERT INTO accounts (doomed, balance, note)
	SELECT g, g * 1.50, E'tab\t''\\' || g FROM generate_series(-5, 300) g;
SELECT dyntable.flush('accounts');
SELECT dyntable.reshard('accounts', 3);
ALTER TABLE accounts DROP doomed, ADD added text DEFAULT 'old';
ALTER TABLE accounts ALTER added SET DEFAULT 'new';
DELETE FROM accounts WHERE id % 7 = 0;
INSERT INTO accounts (balance, note) VALUES (1, repeat(md5('large'), 5000)), (2, NULL);
ALTER TABLE accounts ADD CONSTRAINT solvent CHECK (balance >= 0) NOT VALID;

CREATE TABLE audit (id bigint);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN INSERT INTO app.audit VALUES (new.id); RETURN new; END $$;
CREATE TRIGGER audit AFTER INSERT ON accounts FOR EACH ROW EXECUTE FUNCTION audit();
INSERT INTO accounts (balance) VALUES (30), (20), (10);
INSERT INTO audit VALUES (2), (1), (2);
CREATE INDEX by_balance ON accounts (balance DESC, left(added, 1)) INCLUDE (twice) WHERE id > 5;
ALTER TABLE accounts ADD CONSTRAINT once UNIQUE (twice, id);

CREATE TABLE "an Empty table whose name leaves no room for any suffix at all" (id int PRIMARY KEY)
	WITH (tablet_count = 2);
SELECT dyntable.reshard('"an Empty table whose name leaves no room for any suffix at all"', 1);
CREATE TABLE notes (title text PRIMARY KEY) WITH (pivot_keys = '[["it''s \\ \"\n"]]');

CREATE TABLE events (id int NOT NULL, v text) PARTITION BY RANGE (id);
CREATE TABLE events_low PARTITION OF events (PRIMARY KEY (id)) FOR VALUES FROM (0) TO (50);
CREATE TABLE events_heap PARTITION OF events FOR VALUES FROM (50) TO (60) USING heap;
CREATE TABLE events_high PARTITION OF events FOR VALUES FROM (60) TO (100);
INSERT INTO events SELECT g, md5(g::text) FROM generate_series(0, 99) g;

CREATE TABLE "a Queue whose name leaves no room for any suffix at all either" (n int);
INSERT INTO "a Queue whose name leaves no room for any suffix at all either" VALUES (1), (2), (3);
SELECT dyntable.trim('"a Queue whose name leaves no room for any suffix at all either"', 0, 2);

CREATE TABLE inbox (
	"$tablet_index" bigint, "$row_index" bigint, "$timestamp" bigint,
	"$cumulative_data_weight" bigint, doomed int, body text, until date,
	size int GENERATED ALWAYS AS (length(body)) STORED) WITH (tablet_count = 4, ttl_column = until);
SELECT dyntable.register_consumer('inbox', E'it''s\t\\', role => 'reader');
INSERT INTO inbox ("$tablet_index", body, until)
	SELECT g % 4, E'{"\t\\' || nullif(g, 10), CASE WHEN g % 7 = 0 THEN date '2001-01-01' END
	FROM generate_series(0, 35) g;
SELECT dyntable.flush('inbox'), dyntable.trim('inbox', 1, 9), dyntable.trim('inbox', 2, 1);
SELECT dyntable.register_consumer('inbox', 'late', false);
SELECT dyntable.advance_consumer('inbox', 'late', 3, 5);
SELECT dyntable.create_producer_session('inbox', 'p') FROM generate_series(1, 2);
SELECT dyntable.push_queue('inbox', 'p', 1, 7, '[{"$tablet_index": 0, "body": "NULL"}]');
ALTER TABLE inbox DROP doomed, SET (tablet_count = 3);

CREATE TABLE calls (id int PRIMARY KEY, doomed int, caller text, transcript text) WITH (
	optimize_for = scan, row_index_stride = 16, bloom_filter_columns = 'doomed, caller',
	bloom_filter_fpp = 0.05, in_memory_mode = compressed);
CREATE TABLE pages (id int PRIMARY KEY, head text, body text) WITH (dictionary_compression = on);
ALTER TABLE calls ALTER transcript OPTIONS (ADD max_inline_hunk_size '40B');
ALTER TABLE pages ALTER body OPTIONS (ADD max_inline_hunk_size '100B');
INSERT INTO calls SELECT g, g, g % 9, repeat(md5(g::text), g % 3) FROM generate_series(1, 99) g;
INSERT INTO pages SELECT g, sha256(int4send(g % 5)), g || (SELECT string_agg(md5(i::text), ' ')
	FROM generate_series(1, g % 20) i) FROM generate_series(1, 200) g;
SELECT dyntable.compact('calls'), dyntable.compact('pages');
ALTER TABLE calls DROP doomed;
ALTER TABLE calls RENAME caller TO "Who, calls";
UPDATE calls SET transcript = transcript || id WHERE id % 10 = 0;

CREATE MATERIALIZED VIEW total AS SELECT sum(balance) FROM accounts;
GRANT SELECT ON inbox, accounts, accounts_id_seq TO reader;
GRANT SELECT (mood) ON moods TO reader;
SQL
	return;
}

# describe_tables(NODE, DATABASE [, TABLE])
#
# Returns a line for each table of schema app: its definition, indexes, pivots, a queue's users,
# what verify finds, and a digest of its rows in the order of a scan, except for an enum key,
# whose order of storage follows its OIDs.
sub describe_tables
{
	my ($node, $database, $table) = @_;
	my $filter = defined $table ? "AND relname = '$table'" : '';

	return $node->safe_psql($database, <<"SQL");
SELECT format(
	\$\$SELECT %L, count(*), md5(string_agg(t::text, ',' %s)) FROM ONLY %s t\$\$,
	concat_ws(' ', relname, relkind, relowner::regrole, relacl,
		ARRAY(SELECT unnest(ftoptions) ORDER BY 1),
		ARRAY(SELECT (attname, attfdwoptions) FROM pg_attribute
			WHERE attrelid = c.oid AND attfdwoptions IS NOT NULL AND NOT attisdropped ORDER BY 1),
		ARRAY(SELECT conname FROM pg_constraint
			WHERE conrelid = c.oid AND contype = 'c' ORDER BY 1),
		ARRAY(SELECT definition || ' ' || state FROM dyntable.indexes
			WHERE table_name = c.oid ORDER BY 1),
		ARRAY(SELECT pivot_key FROM dyntable.shard_status(c.oid) ORDER BY 1),
		ARRAY(SELECT (tablet_index, total_row_count) FROM dyntable.log_status(c.oid)
			WHERE relname ~* 'queue|inbox'),
		ARRAY(SELECT (consumer, vital, role, tablet_index, next_offset)
			FROM dyntable.consumer_status(c.oid)),
		ARRAY(SELECT p FROM dyntable.producer_status(c.oid) p),
		CASE WHEN relkind = 'f' THEN ARRAY(SELECT problem FROM dyntable.verify(c.oid)) END),
	CASE WHEN relname LIKE 'moods%' THEN 'ORDER BY mood' END,
	c.oid::regclass)
FROM pg_class c LEFT JOIN pg_foreign_table ON ftrelid = c.oid
WHERE relnamespace = 'app'::regnamespace AND relkind IN ('r', 'f', 'm') $filter
ORDER BY relname \\gexec
SQL
}

1;
