# Each committed message arrives once, in its tablet's order: through rollbacks, crashes and
# a promotion.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;
use Twin;

my $primary = start_node('primary', conf => "log_statement = none\ndyntable.memory_limit = 16MB");

query(
	$primary, q{
	CREATE TABLE q ("$tablet_index" bigint, "$row_index" bigint, id bigserial, pid int)
		USING dyntable WITH (tablet_count = 3, auto_trim = on, desired_chunk_size = '16kB');
	SELECT dyntable.register_consumer('q', 'c');
	CREATE TABLE sent (id bigint PRIMARY KEY);
	CREATE TABLE received (tablet bigint, row_index bigint, id bigint, pid int, turn bigserial);
	CREATE FUNCTION send(count int) RETURNS void BEGIN ATOMIC
		WITH added AS (
			INSERT INTO q (pid) SELECT pg_backend_pid() FROM generate_series(1, count) RETURNING id)
		INSERT INTO sent TABLE added;
	END;
	CREATE FUNCTION receive(timeout interval = '0') RETURNS bigint BEGIN ATOMIC
		WITH taken AS (INSERT INTO received
			SELECT * FROM dyntable.consume(NULL::q, 'c', 300, timeout) RETURNING 1)
		SELECT count(*) FROM taken;
	END});
my $standby = start_standby($primary, 'standby');

my %scripts = (
	'send@20' => "\\set n random(1, 9)\nSELECT send(:n);",
	'load@1' => q{BEGIN; SET LOCAL dyntable.write_buffer_size = '64kB'; SELECT send(900); COMMIT;},
	'abort@3' => 'BEGIN; SELECT send(2), receive(); ROLLBACK;',
	'prepare@2' => q{SELECT pg_backend_pid() AS gid \gset
		BEGIN; SELECT send(3); PREPARE TRANSACTION ':gid'; COMMIT PREPARED ':gid';},
	'receive@10' => 'SELECT receive();',
	'flush@1' => q{SELECT dyntable.flush('q');});
my $folder = PostgreSQL::Test::Utils::tempdir;
append_to_file("$folder/" . s/@.*//r, $scripts{$_}) for keys %scripts;

sub comes_true
{
	my ($node, $condition, $name) = @_;

	return ok($node->poll_query_until('postgres', "SELECT $condition"), $name);
}

# Stops the server in the middle of the work.
sub work_and_crash
{
	my ($node, $name) = @_;
	my $goal = query($node, 'SELECT count(*) + 8000 FROM received');
	my $output = '';
	my $pgbench = IPC::Run::start(
		[
			qw(pgbench --no-vacuum --client=6 --time=120),
			(map { "--file=$folder/$_" } keys %scripts),
			$node->connstr('postgres')
		],
		'>&' => \$output);

	comes_true($node, "(SELECT count(*) > $goal FROM received)", "$name: messages flow");
	$node->stop('immediate');
	$pgbench->finish;
	unlike($output, qr/ERROR/, "$name: no statement failed");
	return;
}

sub check_delivery
{
	my ($node, $name) = @_;

	query($node, q{SELECT format('COMMIT PREPARED %L', gid) FROM pg_prepared_xacts \gexec});
	query($node, 'DO $$ BEGIN WHILE receive() > 0 LOOP END LOOP; END $$');
	is( query(
			$node, q{
			SELECT count(*) FILTER (WHERE s.id IS NULL OR r.id IS NULL),
				count(*) - count(DISTINCT id)
			FROM sent s FULL JOIN received r USING (id);
			SELECT count(*) FROM (
				SELECT row_index, row_number() OVER (PARTITION BY tablet ORDER BY turn) AS n,
					id < lag(id) OVER (PARTITION BY pid ORDER BY turn) AS overtook
				FROM received) r
			WHERE row_index <> n - 1 OR overtook;
			SELECT problem FROM dyntable.verify('q')}),
		"0|0\n0",
		"$name: none is lost, repeated or out of order");
	return;
}

# A chunk gets its place while a worker moves it into the hole that a rollback has left.
my $load = 'INSERT INTO moved (v) SELECT md5(g::text) FROM generate_series(1, :rows) g';
query(
	$primary, qq{CREATE TABLE moved ("\$row_index" bigint, v text) USING dyntable;
	\\set rows 20000
	BEGIN; $load; PREPARE TRANSACTION 'hole'});
my $in_flight = session($primary);
$in_flight->query_until(
	qr/sent/, qq{SET dyntable.fault_injection = 'commit_before_record:pause';
	SET dyntable.write_buffer_size = '64kB';
	\\set rows 1000
	\\echo sent
	$load;\n});
$primary->wait_for_log(qr/fault injected/);
query($primary, "\\set rows 1000\nBEGIN; $load; PREPARE TRANSACTION 'last'; COMMIT PREPARED 'last'");
pause_worker($primary, 'shrink_before_manifest', "ROLLBACK PREPARED 'hole'");
query($primary, q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^INSERT'});
$in_flight->query('SELECT');
$in_flight->quit;
query($primary, "SELECT dyntable.flush('moved')");
set_fault($primary, '');
query($primary, 'VACUUM moved');
is(query($primary, 'SELECT count(*), max("$row_index") FROM moved; DROP TABLE moved'),
	'1000|999', 'a chunk keeps the place that it got while it was moved');

work_and_crash($primary, 'crash');
$primary->start;
check_delivery($primary, 'crash');

# A commit in flight holds back the rows behind it, and leaves no gap if it fails.
my $to_first = q{WITH a AS (INSERT INTO q ("$tablet_index") VALUES (0) RETURNING id)
	INSERT INTO sent TABLE a};
my $first = pause_in($primary, 'commit_before_record', $to_first);
query($primary, "SET dyntable.fault_injection = ''; $to_first; SELECT dyntable.flush('q')");
is(query($primary, 'SELECT receive()'), 0, 'a consumer stops before a commit in flight');
resume($primary, $first);
sqlstate($primary, "SET dyntable.fault_injection = 'commit_before_record:error'; $to_first");
query($primary, $to_first);
is(query($primary, 'SELECT receive()'), 3, 'and goes on past one that failed');
check_delivery($primary, 'late commit');

my $waiter = session($primary);
$waiter->query_until(qr/waiting/, "\\echo waiting\nSELECT receive('10 min') AS got \\gset\n");
comes_true(
	$primary,
	q{EXISTS (SELECT FROM pg_stat_activity
		WHERE query LIKE 'SELECT receive(%' AND wait_event_type = 'Extension')},
	'a consumer waits');
query($primary, 'SELECT send(5)');
is($waiter->query_safe('SELECT :got'), 5, 'until rows arrive');
$waiter->quit;

comes_true(
	$primary,
	q{(SELECT bool_and(trimmed_row_count = total_row_count) FROM dyntable.tablets)},
	'the workers trim what was consumed');
query($primary, q{SELECT dyntable.flush('q')});
comes_true($primary, '(SELECT chunk_count = 0 FROM dyntable.tables)', 'and free its chunks');

query($primary, 'SELECT send(4)');
my $unread = q{SELECT * FROM dyntable.pull_queue(NULL::q, 'c', 9)};
replay($primary, $standby);
is(query($standby, $unread), query($primary, $unread), 'a standby has the same places');

work_and_crash($primary, 'failover');
$standby->promote;
query($standby, 'SELECT send(7)');
check_delivery($standby, 'failover');

done_testing();
