# An idle table outlives the commit log of its transactions, and their epoch, with nothing
# but autovacuum to look after it.  pg_resetwal stands in for billions of transactions.
use strict;
use warnings;

use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $XIDS_PER_SEGMENT = 2**20;
my $node = start_node('main', conf => "autovacuum_naptime = 1s\nautovacuum_vacuum_cost_delay = 0");
my $xact_dir = $node->data_dir . '/pg_xact';

sub jump_to
{
	my ($xid) = @_;

	$node->stop;
	system_or_bail('pg_resetwal', '-x', $xid, $node->data_dir);
	append_to_file(sprintf('%s/%04X', $xact_dir, $xid / $XIDS_PER_SEGMENT),
		"\0" x ($XIDS_PER_SEGMENT / 4));
	$node->start;
	ok( $node->poll_query_until(
			'postgres', 'SELECT max(age(datfrozenxid)) <= 200000000 FROM pg_database'),
		"at $xid, datfrozenxid catches up");
	return;
}

# Leaves committed and aborted transactions in the journal, and a load of each kind.
sub leave_unresolved
{
	fill_twins($node);
	sqlstate($node, "SET dyntable.fault_injection = 'commit_after_publish:error';" . churn()) eq '58030'
	  or die 'the commit did not fail';
	query($node, churn() . churn(1000, 'spilled'));
	return digest($node, 'h');
}

create_twins($node, "WITH (min_data_ttl = '1 day')");
query($node, 'CREATE INDEX ON t (v)');
query($node, 'ALTER DATABASE template0 ALLOW_CONNECTIONS true');
my $original = leave_unresolved();
my $timestamp = new_timestamp($node);

# Until the last jump is over, nothing reads the table.
jump_to($_) for 1_500_000_000, 3_000_000_000, 2**32 - 100;
query($node, 'VACUUM FREEZE pg_database');
ok(!-e "$xact_dir/0000", 'the commit log of the writes is gone');
is_whole($node, $original, 'the table has the committed rows');

my $reader = session($node);
my $expected = leave_unresolved();

$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
is(query($node, 'SELECT txid_current() >> 32'), 0, 'a snapshot is taken in the first epoch');
query($node, 'SELECT txid_current();' x 200);
is(query($node, 'SELECT txid_current() >> 32'), 1, 'the second epoch begins');
my $latest = leave_unresolved();

is($reader->query_safe(digest_sql('t')), $expected, 'the snapshot sees nothing of it');
$reader->quit;
is_whole($node, $latest, 'others see the writes of both epochs');
query($node, "SELECT dyntable.compact('t')");
is_whole($node, $latest, 'also after compaction');
is(digest($node, 't', $timestamp), $original, 'and the history is intact');

done_testing();
