# Workers stand in nobody's way, and writers do not depend on them.  Each worker here is
# paused in mid-job for good, so a command that waited for it would never finish.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node(
	'main', conf => q{
allow_in_place_tablespaces = on
client_min_messages = warning
dyntable.memory_limit = 16MB
});
my ($flush, $compaction) = qw(flush_before_manifest compaction_before_manifest);
my $flush_at_once = "ALTER TABLE t SET (dynamic_store_auto_flush_period = '1 ms');";

sub flushed_runs
{
	return join '', map { churn() . "SELECT dyntable.flush('t');" } 1 .. 4;
}

# A point in each kind of job, and SQL that gives a worker that job.
my %jobs = (
	$flush => sub { $flush_at_once . churn() },
	$compaction => \&flushed_runs);

my $busy = [ $node, 'busy' ];

# Runs a command while a worker of database "busy" is at the point.  Returns t's digest.
sub passes
{
	my ($point, $where, $command) = @_;

	pause_worker($busy, $point, $jobs{$point}->());
	my $expected = digest($busy, 'h');

	is(sqlstate($where, "SET dyntable.fault_injection = ''; $command"), 'ok', "at $point: $command");
	set_fault($node, '');
	return $expected;
}

query($node, "CREATE TABLESPACE far LOCATION ''; CREATE DATABASE busy");
query($busy, 'CREATE EXTENSION dyntable_fdw');
create_twins($busy);

my $copied = passes($compaction, $node, 'CREATE DATABASE copied TEMPLATE busy');
is_whole([ $node, 'copied' ], $copied, 'the copy has the rows');
is_whole($busy, passes(@$_), 'the rows are kept')
  for [ $compaction, $node, 'DROP DATABASE copied' ],
  [ $compaction, $node, 'ALTER DATABASE busy SET TABLESPACE far' ],
  [ $compaction, $busy, 'VACUUM FULL t' ],
  [ $compaction, $busy, 'ALTER TABLE t ALTER k TYPE bigint' ],
  [ $flush, $node, 'ALTER DATABASE busy RENAME TO other; ALTER DATABASE other RENAME TO busy' ];
passes($flush, $busy, $_) for 'TRUNCATE t, h', 'DROP EXTENSION dyntable_fdw CASCADE';

query($busy, 'CREATE EXTENSION dyntable_fdw; DROP TABLE h; DROP PROCEDURE churn');
create_twins($busy);
passes($compaction, $node, 'DROP DATABASE busy');

create_twins($node);
for my $case ([ smart => $compaction ], [ fast => $flush ])
{
	my ($mode, $point) = @$case;

	pause_worker($node, $point, $jobs{$point}->());
	my $expected = digest($node, 'h');

	ok($node->stop($mode, fail_ok => 1), "a $mode shutdown ends a worker at $point");
	$node->adjust_conf('postgresql.auto.conf', 'dyntable.fault_injection', undef);
	$node->start;
	is_whole($node, $expected, 'and loses nothing');
}

my $offset = -s $node->logfile;
my $worker = pause_worker($node, $flush, churn());
query(
	$node, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
	WHERE pid = $worker OR backend_type = 'dyntable launcher'");
ok($node->wait_for_log(qr/terminating background worker "dyntable $_"/, $offset),
	"the log tells of a terminated $_")
  for qw(flusher launcher);
set_fault($node, '');
query($node, churn());
eventually($node, 'journal_bytes = 0', 'new ones take up the work');
is_whole($node, digest($node, 'h'), 'which is whole');

# The launcher takes the only slot.
$node->append_conf('postgresql.conf', "max_worker_processes = 1\nmax_logical_replication_workers = 0");
$node->restart;
$offset = -s $node->logfile;
query($node, "INSERT INTO h SELECT g, repeat(md5(g::text), 300) FROM generate_series(10000, 12499) g;"
	  . join '', map { "INSERT INTO t SELECT * FROM h WHERE k / 50 = $_;" } 200 .. 249);
is(status($node, "flushes > 0 AND write_stalls > 0 AND write_stall_time > '0'"),
	't', 'with no free slot, writers stall and then flush for themselves');
is_whole($node, digest($node, 'h'), 'and lose nothing');
ok($node->wait_for_log(qr/could not start a dyntable \w+: out of background worker slots/, $offset),
	'the log says why');

# One slot for all workers, and a flusher whose jobs are long and follow each other closely.
query($node, 'DROP TABLE t, h; DROP PROCEDURE churn');
$node->append_conf('postgresql.conf', 'max_worker_processes = 2');
$node->restart;
create_twins($node, "WITH (dynamic_store_auto_flush_period = '1 ms')");
for (my $round = 0; $round < 15 && status($node, 'compactions') == 0; $round++)
{
	pause_worker($node, $flush, churn());
	query($node, 'SELECT pg_sleep(0.06)');
	set_fault($node, '');
	$node->poll_query_until('postgres', 'SELECT journal_bytes = 0 FROM dyntable.tables')
	  or die 'the flush does not end';
}
is(status($node, 'compactions > 0'), 't', 'an idle flusher leaves its slot to a compactor');

done_testing();
