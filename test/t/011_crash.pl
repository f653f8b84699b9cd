# Crashes and errors at each step of a commit lose no acknowledged transaction, and
# leave nothing of an aborted one.
use strict;
use warnings;

use DynTest;
use Ledger;
use Test::More;

my @journal_points = qw(commit_before_timestamp commit_before_journal journal_mid_record
  commit_before_publish commit_after_publish);
my @spill_points = qw(chunk_mid_write spill_before_manifest manifest_before_swap
  spill_after_manifest commit_before_timestamp commit_before_stamp);

# The points that each kind of transaction passes.
my @kinds = (
	[ 'small', 'commit', @journal_points ],
	[ 'spilled', 'commit', @spill_points ],
	[ 'small', 'two-phase', @spill_points ],
	[ 'spilled', 'two-phase', qw(spill_after_manifest commit_before_stamp) ]);

my $node = start_node('crash', conf => "dyntable.memory_limit = 16MB\nlog_statement = none");
my $ledger = Ledger->new($node);

for my $kind (@kinds)
{
	my ($size, $ending, @points) = @$kind;

	for my $point (@points)
	{
		for my $action (qw(error crash))
		{
			subtest "$action at $point in a $size transaction ($ending)" => sub {
				$ledger->survives_fault($point, $action, $ledger->transaction(0, $size, $ending));
			};
		}
	}
}

for my $case ([qw(small commit commit_before_journal)], [qw(spilled commit commit_before_stamp)],
	[qw(small two-phase commit_before_stamp)])
{
	my ($size, $ending, $point) = @$case;

	subtest "crash between the two tables of a $size transaction ($ending)" => sub {
		$ledger->survives_fault($point, 'crash:1', $ledger->transaction(0, $size, $ending));
	};
}

for my $mode (qw(immediate fast))
{
	subtest "$mode stop" => sub {
		$ledger->start_writers('CHECKPOINT');
		$ledger->run($ledger->transaction(0, 'spilled', 'commit'), '');
		$node->stop($mode);
		$node->start;
		$ledger->check;
	};
}

for my $victim ("application_name = 'writer'", "backend_type = 'checkpointer'")
{
	subtest "SIGKILL where $victim" => sub {
		my $offset = -s $node->logfile;

		$ledger->start_writers("SELECT dyntable.flush('items')");
		$ledger->run($ledger->transaction(0, 'spilled', 'commit'), '');
		kill 'KILL', $ledger->query("SELECT pid FROM pg_stat_activity WHERE $victim LIMIT 1")
		  || die 'no such process';
		$node->wait_for_log(qr/ready to accept connections/, $offset);
		$ledger->check;
	};
}

$ledger->check_space_returns;

done_testing();
