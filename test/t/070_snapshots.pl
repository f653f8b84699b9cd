# Named snapshots hold against a running compaction, and through crashes and replay.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => "autovacuum = off\nallow_in_place_tablespaces = on");
my $standby = start_standby($primary, 'standby');
my $overwrite = sub { query($primary, churn(1000) . "SELECT FROM dyntable.compact('t')") };
my $drop_all = 'SELECT FROM dyntable.snapshots, dyntable.drop_snapshot(table_name, name)';

create_twins($primary, 'WITH (min_data_ttl = 0)');
query($primary, 'CREATE INDEX ON t (v);' . churn(1000));

# A compaction has chosen its cutoff, but not yet raised retained_timestamp.
my $doomed = new_timestamp($primary);
query($primary, churn());
my $compactor = pause_in($primary, 'compaction_before_manifest', "SELECT dyntable.compact('t')");
my $expected = digest($primary, 'h');
query($primary, "SELECT dyntable.create_snapshot('t', 'present')");
my $latecomer = session($primary);
$latecomer->query_until(qr/sent/,
	"\\echo sent\nSELECT dyntable.create_snapshot('t', 'late', $doomed);\n");
ok( $primary->poll_query_until(
		'postgres', "SELECT count(*) > 0 FROM pg_stat_activity
			WHERE wait_event = 'advisory' AND query LIKE '%create_snapshot%'"),
	'a snapshot of the past waits for the compaction');
resume($primary, $compactor);
like($latecomer->query('\echo :LAST_ERROR_SQLSTATE'), qr/72000/, 'and finds its history gone');
$latecomer->{stderr} = '';
$overwrite->();
is(digest($primary, 't', 'present'), $expected, 'one of the present holds, without a wait');

# Neither a creation nor a drop that may still go either way lets history go.
$latecomer->query("BEGIN; SELECT dyntable.drop_snapshot('t', 'present')");
$overwrite->();
$latecomer->query('ROLLBACK');
is(digest($primary, 't', 'present'), $expected, 'an uncommitted drop discards nothing');
$latecomer->quit;

query($primary, $drop_all);
$expected = digest($primary, 'h');
query($primary, "BEGIN; SELECT dyntable.create_snapshot('t', 'kept'); PREPARE TRANSACTION 'pin'");
$primary->stop('immediate');
$primary->start;
$overwrite->();
query($primary, "COMMIT PREPARED 'pin'");
is(digest($primary, 't', 'kept'), $expected, 'a prepared snapshot holds through a crash');

query($primary, "CREATE TABLESPACE elsewhere LOCATION ''");
is( sqlstate(
		$primary,
		'BEGIN; ALTER TABLE t SET TABLESPACE elsewhere;' . churn() . "PREPARE TRANSACTION 'move'"),
	'0A000',
	'a prepared move with writes would end the history');
query(
	$primary, "BEGIN; ALTER TABLE t SET TABLESPACE elsewhere; PREPARE TRANSACTION 'move';
	COMMIT PREPARED 'move'; VACUUM FULL t; REINDEX TABLE t");
$overwrite->();
is(digest($primary, 't', 'kept'), $expected, 'it holds through copies of the table');
is(query($primary, digest_sql("(SELECT * FROM dyntable.as_of(NULL::t, 'kept') WHERE v > '')")),
	$expected, 'as_of takes its name, and is not misled by a younger index');

replay($primary, $standby);
is(digest($standby, 't', 'kept'), $expected, 'a standby reads at it');
is(sqlstate($standby, "SELECT dyntable.drop_snapshot('t', 'kept')"), '25006', 'but cannot drop it');
$standby->promote;
query($standby, churn(1000) . "SELECT FROM dyntable.compact('t')");
is(digest($standby, 't', 'kept'), $expected, 'and keeps it once promoted');

# A dump has the present rows, or with the setting a snapshot's, and never the snapshots.
my $dump = $primary->basedir . '/dump';
{
	local $ENV{PGOPTIONS} = '-c dyntable.read_timestamp=kept';
	$primary->command_ok([ 'pg_dump', '-Fc', '-t', 't', '-f', $dump, 'postgres' ], 'dump at it');
}
$primary->command_ok([ 'pg_restore', '--clean', '-d', 'postgres', $dump ], 'restore over the table');
is(digest($primary, 't'), $expected, "which has the snapshot's rows");
is(query($primary, 'SELECT count(*) FROM dyntable.snapshot_catalog'), '0', 'and no snapshot');
my ($script) = PostgreSQL::Test::Utils::run_command([ 'pg_dump', $standby->connstr('postgres') ]);
ok($script =~ /COPY public."t\$storage"/ && $script !~ /snapshot_catalog/, 'nor has a full dump');

# With nobody writing, history goes once its snapshot has.
query(
	$primary, "DROP INDEX t_v_idx;
	INSERT INTO t SELECT -g, md5(g::text) || md5(g || '.') FROM generate_series(1, 8000) g;
	SELECT dyntable.create_snapshot('t', 'last'); DELETE FROM t");
query($primary, "SELECT FROM dyntable.compact('t')");
my $now = new_timestamp($primary);
query($primary, $drop_all);
eventually($primary, "retained_timestamp > $now", 'retained_timestamp advances on an idle table');

done_testing();
