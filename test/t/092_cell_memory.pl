# When memory runs low, only those who write to a cell that is over its share wait.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('primary', conf => 'dyntable.memory_limit = 16MB');
my $key = 0;

sub insert
{
	my ($table, $sign, $count) = @_;
	my $first = $key + 1;

	$key += $count;
	return "INSERT INTO $table SELECT $sign g, repeat('v', 1000) FROM generate_series($first, $key) g;";
}

sub stalls { return query($node, 'SELECT sum(write_stalls) FROM dyntable.tablets') }

query(
	$node, q{
	CREATE TABLE t (k int PRIMARY KEY, v text) USING dyntable WITH (pivot_keys = '[[0]]');
	CREATE TABLE other (k int PRIMARY KEY, v text) USING dyntable;
	SELECT dyntable.move_tablet('t', 0, 0), dyntable.move_tablet('t', 1, 1),
		dyntable.move_tablet('other', 0, 0);} . insert('other', '', 1));

# No flush ends, so cell 1 takes over three quarters of the memory.
pause_worker($node, 'flush_before_manifest', join '', map { insert('t', '', 500) } 1 .. 10);
query($node, insert('t', '', 300))
  until query($node, 'SELECT sum(memory_bytes) > 12.5 * 1024 * 1024 FROM dyntable.cells') eq 't';
is(query($node, 'SELECT cell FROM dyntable.cells WHERE memory_bytes > memory_share'),
	1, 'one cell is over its share');

my $before = stalls();
ok( $node->poll_query_until(
		'postgres', qq{UPDATE t SET v = '' WHERE k = 2;
		SELECT sum(write_stalls) > $before FROM dyntable.tablets}),
	'its writers wait');

$before = stalls();
query($node, join '', map { insert('other', '', 5) } 1 .. 10);
is(stalls(), $before, "those of another cell's table do not");
query($node, join '', map { insert('t', '-', 5) } 1 .. 10);
is(stalls(), $before, "nor those of the same table's tablet in another cell");
query($node, insert('t', '', 5));
cmp_ok(stalls(), '>', $before, 'though memory is still low');

set_fault($node, '');
is(query($node, 'SELECT (SELECT count(*) FROM t) + (SELECT count(*) FROM other)'), $key, 'no row is lost');

$node->append_conf('postgresql.conf', 'dyntable.max_tablets = 16');
$node->restart;
is( query(
		$node, q{CREATE TABLE wide (k int PRIMARY KEY, v text) USING dyntable;
		SELECT FROM dyntable.reshard('wide', 20, uniform => true, min_key => 0, max_key => 200);
		INSERT INTO wide SELECT generate_series(0, 199);
		SELECT FROM dyntable.flush('wide');
		SELECT count(*) FROM wide WHERE k = ANY (ARRAY(SELECT generate_series(0, 199)));
		SELECT count(*), count(*) FILTER (WHERE rows_written > 0) BETWEEN 1 AND 16
		FROM dyntable.tablets WHERE table_name = 'wide'::regclass}),
	"200\n20|t", 'tablets beyond dyntable.max_tablets work, unmeasured');
ok($node->wait_for_log(qr/load of some tablets .* is not measured\n.*Raise dyntable.max_tablets/),
	'and the log says so');

done_testing();
