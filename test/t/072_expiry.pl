# Garbage leaves tables that nobody touches, also after a restart, and transactions keep
# the rows that they saw.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('main');
my $rows = "SELECT g, md5(g::text)";
my $ends = "now() + interval '1 s'";

sub create
{
	my ($name, $options) = @_;

	return "CREATE TABLE $name (k int PRIMARY KEY, v text, ends timestamptz) USING dyntable
		WITH (min_data_ttl = '0', $options);";
}

# The view of chunks reads the manifest, and so does not bring a table to anybody's notice.
sub chunks_become
{
	my ($where, $table, $expected, $name) = @_;
	my ($server, $database) = ref $where eq 'ARRAY' ? @$where : ($where, 'postgres');

	ok( $server->poll_query_until(
			$database,
			"SELECT coalesce(string_agg(DISTINCT reason, ',') || ' ' || sum(version_count), 'none')
			FROM dyntable.chunk_status('$table')", $expected),
		$name);
	return;
}

query($node, 'CREATE DATABASE other');
query([ $node, 'other' ], 'CREATE EXTENSION dyntable_fdw;'
	  . create('unflushed', "dynamic_store_auto_flush_period = '2 s'")
	  . "INSERT INTO unflushed $rows FROM generate_series(1, 10) g");
query(
	$node, join "\n",
	create('whole', 'ttl_column = ends'),
	'CREATE INDEX whole_v ON whole (v);',
	"INSERT INTO whole $rows, $ends FROM generate_series(1, 1000) g;",
	create('aged', "min_data_versions = 0, max_data_ttl = '1 s'"),
	"INSERT INTO aged $rows FROM generate_series(1, 1000) g;",
	create('most', "ttl_column = ends, desired_chunk_size = '8kB'"),
	"INSERT INTO most $rows, CASE WHEN g % 4 > 0 THEN $ends END FROM generate_series(1, 1000) g;",
	create('few', 'ttl_column = ends'),
	"INSERT INTO few $rows, CASE WHEN g % 4 = 0 THEN $ends END FROM generate_series(1, 1000) g;",
	create('periodic', "auto_compaction_period = '2 s'"),
	"INSERT INTO periodic $rows FROM generate_series(1, 10) g;",
	create('queue', 'compression = none'),
	"INSERT INTO queue $rows FROM generate_series(1, 5000) g;",
	"SELECT dyntable.flush('queue'); DELETE FROM queue WHERE k <= 600;",
	create('covered', 'ttl_column = ends'),
	"INSERT INTO covered $rows FROM generate_series(1, 1000) g;",
	"SELECT dyntable.flush('covered'); UPDATE covered SET ends = $ends WHERE k % 100 = 0;",
	"CREATE FOREIGN TABLE counter (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum'),
		ends timestamptz OPTIONS (aggregate 'max')) SERVER dyntable
		OPTIONS (min_data_ttl '0');",
	"INSERT INTO counter SELECT g, 100, '2000-01-01' FROM generate_series(1, 100) g;",
	create('frozen', 'ttl_column = ends'),
	"INSERT INTO frozen $rows, $ends FROM generate_series(1, 10) g; SELECT dyntable.freeze('frozen');",
	'SELECT dyntable.flush(ftrelid) FROM pg_foreign_table;',
	"UPDATE counter SET n = n + 1, ends = greatest(ends, 'infinity') WHERE k = 1;",
	"ALTER TABLE counter SET (ttl_column = ends)");
$node->restart;
my $standby = start_standby($node, 'standby');

chunks_become($node, 'whole', 'none', 'a table that has expired empties after a restart');
chunks_become($node, 'whole_v', 'none', 'and so does its index');
chunks_become($node, 'aged', 'none', 'by age too');
chunks_become($node, 'most', 'garbage 250', 'chunks that are mostly garbage are rewritten');
chunks_become($node, 'queue', 'tombstones 4400', 'the tombstones of a mass delete go');
chunks_become($node, 'periodic', 'periodic 10', 'a period has a chunk rewritten');
chunks_become($node, 'covered', 'flush,garbage 1010', 'expired rows above older ones leave tombstones');
chunks_become([ $node, 'other' ], 'unflushed', 'flush 10', 'a journal is flushed by age, in any database');
chunks_become($node, 'counter', 'options 1', 'a new ttl_column has old chunks rewritten');
is(query($node, 'SELECT k, n FROM counter'), '1|101', 'a row stays under a delta that renews it');
chunks_become($node, 'few', 'flush 1000', 'a chunk with little garbage is left alone');
chunks_become($node, 'frozen', 'flush 10', 'and so is a frozen table');
is(query($node, 'SELECT count(*) FROM covered'), 990, 'no older version has come back');
is(query($node, "SELECT compactions FROM dyntable.tablet_status('whole')"), 0, 'expired chunks were dropped unread');
is(query($node, "SELECT count(DISTINCT run_id) FROM dyntable.chunk_status('most')"), 1, 'rewritten chunks stay in their run');
replay($node, $standby);
is(query($standby, 'SELECT count(*) FROM few UNION ALL SELECT count(*) FROM frozen'), "750\n0", 'a standby hides expired rows');

# Transactions whose time is fixed, by another table, before the rows end.
query($node, create('t', 'ttl_column = ends') . 'CREATE UNIQUE INDEX t_v ON t (v)');
my ($early, $parallel, $follower) = map { session($_) } $node, $node, $standby;
replay($node, $standby);
$_->query_safe('BEGIN; SELECT count(*) FROM few') for $early, $parallel, $follower;
query($node, "INSERT INTO t SELECT g, 'v' || g, now() FROM generate_series(1, 4) g; SELECT dyntable.compact('t')");
replay($node, $standby);

my $count = 'SELECT count(*) FROM t';
is(query($node, $count), 0, 'rows have expired for a new transaction');
is($early->query_safe($count), 4, 'but not for an older one, in spite of compaction');
is($follower->query_safe("SAVEPOINT unlock; $count; ROLLBACK TO unlock"), 4, 'nor on a standby');
is(query($node, "SELECT count(*) FROM dyntable.space_holders WHERE kind = 'timestamp reader'"), 2, 'a view names them');

query($node, "CREATE FUNCTION counted() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE STABLE
	AS 'BEGIN RETURN ($count); END'");
is( $parallel->query_safe(
		"SELECT set_config(name, 'on', true) FROM pg_settings
		WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \\gset
		SELECT counted(); COMMIT;"),
	4, 'a parallel worker goes by its leader\'s time');

query($node, "INSERT INTO t VALUES (5, 'v1', NULL), (6, 'v2', NULL), (3, 'new', NULL)");
is( $early->query_safe(
		"SET LOCAL client_min_messages = error; SET LOCAL dyntable.force_index = t_v;
		SELECT k FROM t WHERE v = 'v1' ORDER BY k; RESET dyntable.force_index"),
	"1\n5", 'the older one still finds a row whose unique value another has taken');
for my $case (
	[ '23505', 'UPDATE t SET ends = NULL WHERE k = 1', 'keep a row whose unique value another has taken' ],
	[ '40001', "INSERT INTO t VALUES (7, 'v3', NULL) ON CONFLICT (v) DO UPDATE SET ends = NULL", 'take a new row for the one that had its key' ])
{
	my ($state, $sql, $name) = @$case;

	is( $early->query_safe(
			"DO \$\$ BEGIN $sql; EXCEPTION WHEN OTHERS THEN PERFORM set_config('my.state', SQLSTATE, false); END \$\$;
			SHOW my.state"),
		$state, "the older one cannot $name");
}
$early->query_safe('DELETE FROM t WHERE k = 2; UPDATE t SET ends = NULL WHERE k = 4; COMMIT');
is(query($node, "SELECT string_agg(k || v, ' ' ORDER BY k) FROM t"), '3new 4v4 5v1 6v2', 'it can keep another, or delete one');
is(query($node, "SELECT * FROM dyntable.verify('t')"), '', 'and the index agrees');

query($node, "SELECT dyntable.compact('t')");
replay($node, $standby);
is( $follower->query_safe(
		"DO \$\$ BEGIN PERFORM FROM t; EXCEPTION WHEN OTHERS THEN PERFORM set_config('my.state', SQLSTATE, false); END \$\$;
		SHOW my.state; COMMIT"),
	'40001', 'a standby refuses a transaction whose rows have been removed');

# A build leaves out what has expired by then.
$early->query_safe('BEGIN; SELECT count(*) FROM few');
query($node, "INSERT INTO t VALUES (8, 'brief', now()); DROP INDEX t_v; CREATE INDEX ON t (v)");
is($early->query_safe("SET LOCAL enable_seqscan = off; SELECT k FROM t WHERE v = 'brief'; COMMIT"), 8, 'a new index hides no row from an older transaction');

# An online build has checked its entries, and waits for an old snapshot.
query($node, create('online', 'ttl_column = ends'));
$early->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT 1; SELECT count(*) FROM few');
query($node, "INSERT INTO online VALUES (1, 'v', now())");
my $builder = session($node);
$builder->query_until(qr/sent/, "\\echo sent\nCREATE UNIQUE INDEX CONCURRENTLY ON online (v);\n");
$node->poll_query_until('postgres', "SELECT phase = 'waiting for old snapshots' FROM pg_stat_progress_create_index")
  or die 'the build does not wait';
$parallel->query_safe("BEGIN; INSERT INTO online VALUES (2, 'v', NULL)");
$early->query_until(qr/sent/, "\\echo sent\nDELETE FROM online WHERE k = 1;\n");
$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted")
  or die 'the delete does not wait';
$_->query_safe('COMMIT') for $parallel, $early;
$builder->query_safe('SELECT');
is(query($node, "SELECT * FROM dyntable.verify('online')"), '', 'deleting an expired row spares the entry of its successor');
$_->quit for $builder, $early, $parallel, $follower;

done_testing();
