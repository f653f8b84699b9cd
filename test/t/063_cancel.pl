# A flush, compaction or load that is cancelled or terminated changes no row, and keeps no
# blocks, memory or locks.  011 and 014 do the same with errors and crashes.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('main');

create_twins($node, "WITH (min_data_ttl = '0', compression = none)");
query($node, churn(3000));

my $tidy = "SELECT FROM dyntable.compact('t'); VACUUM t;";
my $load = sub { churn(3000, 'spilled') };
my $flush = sub { "SELECT dyntable.flush('t')" };
my $compact = sub { "SELECT dyntable.compact('t')" };

# Cancelled sessions stay, with whatever they failed to let go of.
my @sessions;

for my $case (
	[ flush => $flush, 'flush_after_rotate' ],
	[ flush => $flush, 'flush_before_manifest' ],
	[ compaction => $compact, 'compaction_before_manifest' ],
	[ load => $load, 'spill_before_manifest' ],
	[ load => $load, 'spill_after_manifest:3' ])
{
	my ($job, $sql, $point) = @$case;

	for my $signal (qw(cancel terminate))
	{
		query($node, $tidy . churn(3000));
		my $expected = digest($node, 'h');
		push @sessions, pause_in($node, $point, 'SET application_name = victim;' . $sql->());
		my $victim = "FROM pg_stat_activity WHERE application_name = 'victim'";

		query($node, "SELECT pg_${signal}_backend(pid) $victim");
		$node->poll_query_until('postgres', "SELECT NOT EXISTS (SELECT $victim AND state = 'active')")
		  or die "the $job goes on";
		set_fault($node, '');

		is_whole($node, $expected, "$signal a $job at $point: no row changes");
		is(query($node, "SELECT count(*) FROM dyntable.progress WHERE pid IN (SELECT pid $victim)"),
			0, 'it is no longer listed');

		# The file may keep a gap that is too small for its one chunk.
		query($node, $tidy);
		eventually($node, 'memory_bytes = 0 AND chunk_count = 1 AND disk_bytes < 2.2 * data_bytes',
			'its memory and blocks come back');
	}
}

$_->{run}->kill_kill for @sessions;

done_testing();
