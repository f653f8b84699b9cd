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

done_testing();
