# Compaction drops the id of a transaction that a standby's snapshot lists as running.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => 'autovacuum = off');
my $standby = start_standby($primary, 'standby', conf => 'max_standby_streaming_delay = -1');

# What the snapshot reads, or its SQLSTATE, once the writer has ended in this way.
sub outcome
{
	my ($table, $ending) = @_;
	my ($writer, $reader) = map { session($_) } $primary, $standby;

	query($primary, "CREATE TABLE $table (k int PRIMARY KEY) USING dyntable WITH (min_data_ttl = 0)");
	$writer->query_safe("BEGIN; INSERT INTO $table VALUES (1)");
	query($primary, "INSERT INTO $table VALUES (2)");
	replay($primary, $standby);
	$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');

	$writer->query_safe($ending);
	query($primary, "SELECT dyntable.compact('$table')");
	replay($primary, $standby);
	my ($rows, $failed) = $reader->query("TABLE $table");
	my $outcome = $failed ? $reader->{stderr} =~ s/.*ERROR: +(\w+).*/$1/sr : $rows;

	$_->quit for $writer, $reader;
	return $outcome;
}

is(outcome('committed', 'COMMIT'), '40001', 'the snapshot does not take the commit for an earlier one');
is(outcome('aborted', 'ROLLBACK'), '2', 'a rollback is no conflict');

done_testing();
