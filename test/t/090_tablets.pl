# Resharding beside writers, loads, prepared transactions, crashes and a standby; cells; and
# the balancer's worker.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;
use Twin;

my $primary = start_node('primary', conf => "log_statement = none\nhot_standby_feedback = on");
my $layout = q{SELECT pivot_key, cell FROM dyntable.tablets};
my $pivots = q{SELECT string_agg(pivot_key::text, ' ' ORDER BY tablet_index) FROM dyntable.tablets};

sub reshard
{
	my ($keys) = @_;
	return "SELECT FROM dyntable.reshard('t', pivot_keys => '$keys');";
}

sub comes_true
{
	my ($condition, $name) = @_;
	return ok($primary->poll_query_until('postgres', "SELECT $condition"), $name);
}

create_twins($primary, q{WITH (desired_chunk_size = '64kB', block_size = '1kB')});

# A truncation of the file would end the standby's cursor.
query($primary, 'ALTER TABLE "t$storage" SET (vacuum_truncate = off)');
fill_twins($primary);
my $standby = start_standby($primary, 'standby');
my $past = new_timestamp($primary);
my $past_rows = digest($primary, 'h');

replay($primary, $standby);
my $reader = session($standby);
$reader->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k; MOVE 100 IN c');
my $rest = query($primary, 'SELECT k FROM h ORDER BY k OFFSET 100');

# Chunks that were pending, or being written, reach across the new pivots.
query($primary, 'BEGIN;' . churn(1500, 'spilled') . q{PREPARE TRANSACTION 'load'});
query($primary, reshard('[[300], [900]]') . q{COMMIT PREPARED 'load';} . churn());
my $flusher = pause_in($primary, 'flush_before_manifest', q{SELECT FROM dyntable.flush('t')});
query($primary, reshard('[[150], [600], [1200]]'));
resume($primary, $flusher);
is_whole($primary, digest($primary, 'h'), 'chunks reach across pivots');
query($primary, q{SELECT dyntable.compact('t', 1), dyntable.move_tablet('t', 3, 0)});
is_whole($primary, digest($primary, 'h'), 'and are cut by a compaction');

replay($primary, $standby);
is($reader->query_safe('FETCH ALL FROM c'), $rest, "a standby's cursor goes on");
$reader->quit;
is(query($standby, $layout), query($primary, $layout), 'the standby has the tablets');
is_whole($standby, digest($primary, 'h'), 'and their rows');
is(sqlstate($standby, reshard('[]')), '25006', 'but cannot reshard');

for my $point (qw(cut_before_manifest reshard_before_manifest reshard_after_manifest))
{
	query($primary, reshard('[[500]]') . churn(1000) . q{SELECT dyntable.compact('t')});
	my $session = pause_in($primary, $point, reshard('[[100], [700]]'));

	query($primary, churn());
	$primary->stop('immediate');
	$session->{run}->kill_kill;
	$primary->start;
	set_fault($primary, '');
	is(query($primary, $pivots), $point =~ /after/ ? '[] [100] [700]' : '[] [500]', "$point: pivots");
	is_whole($primary, digest($primary, 'h'), "$point: rows");
}
is(digest($primary, 't', $past), $past_rows, 'history is kept');

# A compaction that is stuck in one cell does not hold up another cell.
query(
	$primary, reshard('[[100000]]') . q{
	SELECT dyntable.move_tablet('t', i, i) FROM generate_series(0, 1) i;
	SELECT dyntable.compact('t')});
pause_worker(
	$primary,
	'compaction_before_manifest',
	join '', map { churn(2000) . q{SELECT dyntable.flush('t');} } 1 .. 8);
query($primary, q{ALTER DATABASE postgres SET dyntable.fault_injection = ''});
query($primary,
	qq{INSERT INTO t SELECT 100000 + g * 8 + $_ FROM generate_series(1, 50) g; SELECT dyntable.flush('t')})
  for 0 .. 7;
comes_true(
	q{array_agg(backlog_bytes > 0 ORDER BY cell) = '{t,f}' FROM dyntable.cells},
	'only the stuck cell has a backlog');
set_fault($primary, '');
query($primary,
	'ALTER DATABASE postgres RESET dyntable.fault_injection; DELETE FROM t WHERE k > 100000');
comes_true('sum(backlog_bytes) = 0 FROM dyntable.cells', 'until it goes on');

# No statement fails while tablets are cut, joined and moved, by hand and by the worker.
query(
	$primary, q{
	ALTER TABLE t SET (desired_tablet_count = 6);
	ALTER SYSTEM SET dyntable.balancer_period = '20ms';
	SELECT pg_reload_conf()});
my %scripts = (
	'write@30' => q{\set r random(100, 9999)
		BEGIN; SELECT pg_advisory_xact_lock(1); CALL churn(:r, 400); COMMIT;},
	'compare@10' => q{SELECT 1 / (count(*) = 0)::int FROM (
		(TABLE t EXCEPT ALL TABLE h) UNION ALL (TABLE h EXCEPT ALL TABLE t)) differences;},
	'flush@10' => q{SELECT dyntable.flush('t');},
	'reshard@4' => qq{\\set n random(1, 9)\nSELECT dyntable.reshard('t', :n);},
	'move@2' => qq{\\set n random(0, 1)\nSELECT dyntable.move_tablet('t', 0, :n);},
	'balance@2' => 'SELECT dyntable.balance();');
my $folder = PostgreSQL::Test::Utils::tempdir;
append_to_file("$folder/" . s/@.*//r, $scripts{$_}) for keys %scripts;
$primary->command_ok(
	[
		qw(pgbench --no-vacuum --client=4 --transactions=120),
		(map { "--file=$folder/$_" } keys %scripts), 'postgres'
	],
	'writers and readers go on');
is_whole($primary, digest($primary, 'h'), 'and lose nothing');

query($primary, reshard('[]') . churn());
eventually($primary, 'tablet_count > 3', 'the worker splits a tablet');

query(
	$primary, q{
	SELECT dyntable.set_balancer_group('never', '1', schedule => 'hours > 23');
	CREATE TABLE resting (k int PRIMARY KEY) USING dyntable
		WITH (balancer_group = never, pivot_keys = '[[1]]');
	INSERT INTO resting VALUES (1)});
for my $round (1, 2)
{
	query($primary, reshard('[]') . churn());
	eventually($primary, 'tablet_count > 3', "pass $round");
}
is(query($primary, q{SELECT action FROM dyntable.balance() WHERE table_name = 'resting'::regclass}),
	'merge', 'a schedule holds back only the worker');

$primary->append_conf('postgresql.conf', 'dyntable.cells = 1');
$primary->restart;
is(query($primary, 'SELECT DISTINCT cell FROM dyntable.tablets'), 0, 'fewer cells take over the tablets');
is_whole($primary, digest($primary, 'h'), 'with their rows');

done_testing();
