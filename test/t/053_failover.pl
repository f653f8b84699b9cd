# Synchronous replication, promotion and pg_rewind lose no commit and reuse no timestamp.
use strict;
use warnings;

use DynFaults qw(crc32c write_bytes);
use DynTest;
use File::Copy qw(copy);
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $primary = start_node('primary');

# Moves the lease an hour ahead, as a wall clock that ran fast would have left it.
sub advance_lease
{
	my ($node) = @_;
	my $lease_offset = 48;
	my ($path, $end) = split /\|/,
	  query($node, "SELECT pg_relation_filepath('dyntable.clock'),
			dyntable.from_timestamptz(now() + '1 hour')");
	my $lease = pack 'Q<3', 0, $end, 0;

	$node->stop;
	system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir);
	write_bytes($node->data_dir . "/$path", $lease_offset, $lease . pack 'V', crc32c($lease));
	system_or_bail('pg_checksums', '--enable', '--no-sync', $node->data_dir);
	$node->start;
	return $end;
}

sub start_and_wait_for_standby
{
	my ($sql) = @_;
	my $session = session($primary);

	$session->query_until(qr/sent/, "\\echo sent\n$sql;\n");
	$primary->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	  or die 'nothing waits for the standby';
	return $session;
}

create_twins($primary);
fill_twins($primary);
my $lease_end = advance_lease($primary);
cmp_ok(new_timestamp($primary), '>', $lease_end, 'the clock runs ahead of the wall');

my $standby = start_standby($primary, 'standby');
query($primary, churn() . "SELECT dyntable.flush('t')");
my $last_commit = query($primary, 'SELECT max(max_timestamp) FROM dyntable.chunks');
is(digest($standby, 't', $last_commit), digest($primary, 'h'),
	'the standby can read at the last commit all the same');

$primary->append_conf('postgresql.conf',
	"synchronous_standby_names = '*'\nsynchronous_commit = remote_apply");
$primary->restart;
query($primary, churn());
is_whole($standby, digest($primary, 'h'), 'remote_apply shows a commit at once');

for my $case ([ journalled => churn() ], [ spilled => churn(1000, 'spilled') ])
{
	my ($kind, $sql) = @$case;
	my $before = digest($primary, 'h');

	$standby->stop;
	my $session = start_and_wait_for_standby($sql);
	query($primary, "SET synchronous_commit = local; SELECT dyntable.compact('t')");
	is(query($primary, 'SELECT count(pending_xid) > 0 FROM dyntable.chunks'),
		't', "a $kind commit that waits for its standby does not hold up flush");
	is_whole($primary, $before, 'and stays invisible');

	$standby->start;
	$session->query_safe('SELECT');
	$session->quit;
	isnt(digest($primary, 'h'), $before, 'until the standby has it');
	is_whole($_, digest($primary, 'h'), 'then it shows on the ' . $_->name) for $primary, $standby;
}

$standby->stop;
my $session = start_and_wait_for_standby('SELECT dyntable.generate_timestamp()');
$standby->start;
my $old_timestamp = $session->query_safe('');
$session->quit;
my $old_digest = digest($primary, 'h');
is(digest($standby, 't', $old_timestamp), $old_digest, 'a timestamp waits for the standby too');

# The standby inherits a prepared transaction, and one that will never end.
query($primary, churn() . q{
	BEGIN; INSERT INTO t VALUES (-1); INSERT INTO h VALUES (-1); PREPARE TRANSACTION 'p'});
$session = pause_in($primary, 'commit_after_publish', churn());
my $last_timestamp = new_timestamp($primary);
my $at_failover = digest($primary, 'h');
my $reader = session($standby);
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t');
$standby->promote;

is_whole($standby, $at_failover, 'promotion keeps every commit');
cmp_ok(new_timestamp($standby), '>', $last_timestamp, 'and timestamps increase');
is(sqlstate($standby, "SET lock_timeout = '20ms'; INSERT INTO t VALUES (-1)"),
	'55P03', 'a prepared transaction keeps its row locks');
query($standby, "COMMIT PREPARED 'p'");
fill_twins($standby);
is($reader->query_safe(digest_sql('t')), $at_failover, 'a snapshot outlives promotion');
$reader->quit;
is(digest($standby, 't', $old_timestamp), $old_digest, 'so does history');

# The old primary goes its own way in the same blocks, then follows the new one.
query($primary, "ALTER SYSTEM SET synchronous_standby_names = ''");
resume($primary, $session);
query($primary, "ROLLBACK PREPARED 'p';" . churn(4000));
fill_twins($primary);
$primary->stop;

my $settings = PostgreSQL::Test::Utils::tempdir() . '/postgresql.conf';
copy($primary->data_dir . '/postgresql.conf', $settings) or die "copy: $!";
query($standby, 'CHECKPOINT');
command_ok(
	[   'pg_rewind', '--no-sync', '--target-pgdata', $primary->data_dir,
		'--source-server', $standby->connstr('postgres')
	],
	'pg_rewind');
copy($settings, $primary->data_dir . '/postgresql.conf') or die "copy: $!";
$primary->enable_streaming($standby);
$primary->start;

query($standby, churn());
$standby->wait_for_catchup($primary);
is_whole($primary, digest($standby, 'h'), 'the rewound primary has the rows of the new one');
is(digest($primary, 't', $old_timestamp), $old_digest, 'and the history that they share');

done_testing();
