# Crashes and errors at each step of flush and compaction change no answer, whether a
# user or a worker was doing the work.
use strict;
use warnings;

use DynTest;
use Ledger;
use Test::More;

my @shared_points = qw(chunk_mid_write manifest_before_swap);
my @flush_points = qw(flush_after_rotate flush_before_manifest flush_after_manifest);
my @compaction_points = qw(compaction_before_manifest compaction_after_manifest);

my $node = start_node('crash', conf => "dyntable.memory_limit = 16MB\nlog_statement = none");
my $ledger = Ledger->new($node);

for my $job ([ 'flush', @flush_points ], [ 'compact', @compaction_points ])
{
	my ($function, @points) = @$job;

	for my $point (@points, @shared_points)
	{
		for my $action (qw(error crash))
		{
			subtest "$action at $point in $function()" => sub {
				$ledger->survives_fault($point, $action,
					$ledger->transaction(0, 'small', 'commit')
					  . "SELECT dyntable.$function('items');");
			};
		}
	}
}

# Sets the fault for the workers; the ledger's own connections override it.
sub set_server_fault
{
	my ($fault) = @_;

	$node->append_conf('postgresql.conf', "dyntable.fault_injection = '$fault'");
	$node->reload;
	return;
}

$ledger->query("ALTER FOREIGN TABLE items OPTIONS (ADD dynamic_store_auto_flush_period '50 ms')");
for my $point (@flush_points, @compaction_points)
{
	for my $action (qw(error crash))
	{
		subtest "$action at $point in a worker" => sub {
			my $offset = -s $node->logfile;

			# Frequent flushes give the workers chunks to merge.
			$ledger->start_writers($point =~ /^compaction/ && "SELECT dyntable.flush('items')");
			set_server_fault("$point:$action");
			$node->wait_for_log(qr/fault injected at "$point"/, $offset);
			set_server_fault('');
			if ($action eq 'crash')
			{
				# The next worker may have met the fault again, so start afresh.
				$node->stop('immediate');
				$node->start;
			}
			$ledger->check;
		};
	}
}

$ledger->check_space_returns;

done_testing();
