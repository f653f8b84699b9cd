# With wal_level = minimal a new file skips the WAL, and must survive a crash all the same.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('minimal', allows_streaming => 0,
	conf => "wal_level = minimal\nmax_wal_senders = 0\nallow_in_place_tablespaces = on");
my $recreate = 'DROP TABLE t; CREATE TABLE t (k int PRIMARY KEY, v text) USING dyntable;
	INSERT INTO t SELECT * FROM h;';
my %new_files = (
	create => $recreate,
	truncate => 'TRUNCATE t, h;',
	'truncate, rolled back' => 'SAVEPOINT s; TRUNCATE t, h;' . churn(1000, 'spilled') . 'ROLLBACK TO s;',
	rewrite => 'ALTER TABLE t ALTER v TYPE text USING v || $$$$;',
	compact => $recreate . churn(1000, 'spilled') . "SELECT FROM dyntable.compact('t');",
	reindex => 'REINDEX TABLE t;',
	move => 'ALTER TABLE t SET TABLESPACE space;');
my @cases = sort keys %new_files;

sub crash
{
	$node->stop('immediate');
	$node->start;
	return;
}

# Each case has tables of its own, so that one crash tests them all.
sub in_case
{
	my ($index) = @_;
	return [ $node, 'postgres', "case_$index" ];
}

query($node, "CREATE TABLESPACE space LOCATION ''");
for my $index (0 .. $#cases + 1)
{
	query($node, "CREATE SCHEMA case_$index");
	create_twins(in_case($index));
	query(in_case($index), 'CREATE INDEX ON t (v)');
}

# At commit, a file below the threshold is logged whole, and a larger one is synced.
for ([ 0, 'COMMIT' ], [ '1GB', 'COMMIT' ], [ 0, "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'" ])
{
	my ($threshold, $ending) = @$_;
	my @scripts = map { 'BEGIN;' . churn() . $new_files{$_} . churn() . "$ending;" } @cases;
	my @digests;

	push @scripts, churn() . 'VACUUM FULL t;';
	query(in_case($_), 'ALTER TABLE t SET TABLESPACE pg_default') for 0 .. $#scripts;
	query($node, 'CHECKPOINT');
	for my $index (0 .. $#scripts)
	{
		$digests[$index] = query(in_case($index),
			"SET wal_skip_threshold = '$threshold';"
			  . $scripts[$index] . churn(20) . digest_sql('h'));
	}
	crash();
	is_whole(in_case($_), $digests[$_], ($cases[$_] // 'vacuum full') . ", $threshold, $ending")
	  for 0 .. $#scripts;
}

my $before = digest(in_case(0), 'h');
my $timestamp = new_timestamp($node);
my $session = session(in_case(0));
$session->query_safe('BEGIN; TRUNCATE t, h;' . churn(1000, 'spilled'));
query($node, 'CHECKPOINT');
crash();
$session->{run}->kill_kill;
is_whole(in_case(0), $before, 'a crash before the commit leaves the old file');
cmp_ok(new_timestamp($node), '>', $timestamp, 'timestamps increase');

done_testing();
