# A parallel scan keeps to one state while the table changes under it, on a standby too.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node(
	'primary', conf => q{
	parallel_setup_cost = 0
	parallel_tuple_cost = 0
	min_parallel_table_scan_size = 0
	parallel_leader_participation = off
	hot_standby_feedback = on});
query(
	$primary, q{
	CREATE TABLE t (k int PRIMARY KEY, v int) USING dyntable WITH (min_data_ttl = 0, block_size = 512);
	INSERT INTO t SELECT i, 1 FROM generate_series(1, 6000) i;
	SELECT dyntable.flush('t');
	UPDATE t SET v = 2 WHERE k % 2 = 0;
	ANALYZE t;
	CREATE TABLE q ("$tablet_index" bigint, "$row_index" bigint, v int) USING dyntable;
	INSERT INTO q (v) SELECT generate_series(1, 1000);
	CREATE FUNCTION gate() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE COST 1000
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END'});
my $standby = start_standby($primary, 'standby');
my ($reader, $keeper) = map { session($primary) } 1, 2;

# The query's answer if MEANWHILE runs while a process of this type waits in gate().
sub held_up
{
	my ($sql, $type, $meanwhile) = @_;

	$keeper->query_safe('SELECT pg_advisory_lock(1)');
	$reader->query_until(qr/sent/, "\\echo sent\n$sql;\n");
	$primary->poll_query_until('postgres',
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'advisory' AND backend_type = '$type'")
	  or die "no $type waits";
	$meanwhile->();
	$keeper->query_safe('SELECT pg_advisory_unlock(1)');
	return $reader->query_safe('');
}

is( held_up(
		'SELECT count(*), sum(v) FROM t WHERE gate()',
		'parallel worker',
		sub {
			query(
				$primary, q{
				DELETE FROM t WHERE k > 5000; UPDATE t SET v = 3;
				SELECT dyntable.reshard('t', 5); SELECT dyntable.compact('t')});
		}),
	'6000|9000',
	'writes, resharding and compaction do not change a running scan');

# The leader has chosen its timestamp, and has launched no worker yet.
my $joined = 'SELECT count(*), sum(x.v), sum(y.v) FROM t x JOIN t y ON y.k = x.k + 1
	WHERE x.v > (SELECT gate()::int) AND gate()';
query($primary, "SELECT dyntable.create_snapshot('t', 'mark')");
$reader->query_safe("SET enable_hashjoin = off; SET enable_mergejoin = off; SET dyntable.read_timestamp = 'mark'");
like($reader->query_safe("EXPLAIN $joined"), qr/Gather.*Parallel Foreign Scan.*Lookup/s, 'workers look rows up');
is( held_up(
		$joined,
		'client backend',
		sub {
			query(
				$primary, q{
				SELECT dyntable.drop_snapshot('t', 'mark'); UPDATE t SET v = 4;
				SELECT dyntable.create_snapshot('t', 'mark'); SELECT dyntable.compact('t')});
		}),
	'4999|14997|14997',
	'workers read the snapshot that the name had for the leader');

$reader->query_safe('RESET dyntable.read_timestamp; SET dyntable.enable_dynamic_store_read = off');
is( held_up($joined, 'client backend', sub { query($primary, "UPDATE t SET v = 5; SELECT dyntable.flush('t')") }),
	'4999|19996|19996', 'and the chunks that the leader found');
$reader->query_safe('RESET ALL');

# The second commit's rows have no final indexes until the first has ended.
my $first = pause_in($primary, 'commit_before_record', 'INSERT INTO q (v) SELECT 0 FROM generate_series(1, 700)');
query($primary, "SET dyntable.fault_injection = ''; INSERT INTO q (v) SELECT generate_series(1001, 2000)");
is(held_up('SELECT count(*), sum(v) FROM q WHERE gate()', 'parallel worker', sub { resume($primary, $first) }),
	'2000|2001000', 'rows whose indexes rise during the scan are read once');
$_->quit for $reader, $keeper;

query($primary, 'UPDATE t SET v = 6 WHERE k <= 1000');
my $timestamp = new_timestamp($primary);
query($primary, 'DELETE FROM t WHERE k % 2 = 0');
replay($primary, $standby);
like(query($standby, 'EXPLAIN ANALYZE SELECT * FROM t WHERE gate()'), qr/Workers Launched: 2/, 'a standby launches workers');
is(query($standby, 'SELECT count(*), sum(v) FROM t WHERE gate() UNION ALL SELECT count(*), sum(v) FROM q WHERE gate()'),
	"2500|13000\n2700|2001000", 'which read both kinds of table');

my @conditions = split /\n/, query($standby, "SELECT condition FROM dyntable.key_ranges('t', 4)");
my $ranges = join ' UNION ALL ', map { "SELECT v FROM dyntable.as_of(NULL::t, $timestamp) WHERE $_" } @conditions;
is(scalar @conditions, 4, 'a standby finds ranges');
is(query($standby, "SELECT count(*), sum(v) FROM ($ranges) r"), '5000|26000', 'which cover the table at another time too');

done_testing();
