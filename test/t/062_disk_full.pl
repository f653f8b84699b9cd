# On a full disk, writes fail with 53100 and reads stay right; then all goes on with no
# restart.  The disk is simulated: no storage relation can grow.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('main', conf => 'dyntable.memory_limit = 16MB');

create_twins($node);
fill_twins($node);
query($node, 'CREATE TABLE untouched (k int PRIMARY KEY) USING dyntable');
query($node, 'CREATE TABLE spare USING dyntable AS TABLE h; VACUUM FULL t;' . churn(2000));
query($node, 'BEGIN; CALL churn(0, 5); PREPARE TRANSACTION $$early$$');
my $timestamp = new_timestamp($node);
my $before = digest($node, 'h');
my $started = query($node, 'SELECT pg_postmaster_start_time()');

set_fault($node, 'file_before_growth:full');
my %writes = (
	'a commit' => churn(20000),
	'a load' => churn(20000, 'spilled'),
	'PREPARE' => 'BEGIN;' . churn(20000) . "PREPARE TRANSACTION 'late'",
	'a flush' => "SELECT dyntable.flush('t')",
	'a compaction' => "SELECT dyntable.compact('t')",
	'VACUUM FULL' => 'VACUUM FULL t',
	'a rewrite' => 'ALTER TABLE t ALTER k TYPE bigint');

query($node, "COMMIT PREPARED 'early'");
my $expected = digest($node, 'h');
isnt($expected, $before, 'a prepared transaction can still commit');
for my $name (sort keys %writes)
{
	is(sqlstate($node, $writes{$name}), '53100', "$name fails");
	is_whole($node, $expected, 'and changes no row');
}
is(digest($node, 't', $timestamp), $before, 'the past can be read');
is(sqlstate($node, $_), 'ok', "this needs no room: $_")
  for 'TABLE untouched', 'TABLE dyntable.tables', 'DROP TABLE spare';

query($node, "ALTER TABLE t SET (dynamic_store_auto_flush_period = '1 ms'); TABLE t");
eventually($node, "last_error ~ 'disk is full' AND last_error_time <= clock_timestamp()",
	"the view shows a worker's failure");

set_fault($node, '');
eventually($node, 'journal_bytes = 0', 'with room again, the worker succeeds');
is(sqlstate($node, $writes{$_}), 'ok', "and so does $_") for grep { !/PREPARE/ } sort keys %writes;
is_whole($node, digest($node, 'h'), 'the table is whole');
is(query($node, 'SELECT pg_postmaster_start_time()'), $started, 'with no restart');

# The disk fills up with half a record in the journal.
query($node, "ALTER TABLE t RESET (dynamic_store_auto_flush_period); VACUUM FULL t");
is(sqlstate($node, "SET dyntable.fault_injection = 'file_before_growth:full:3';" . churn(2000)),
	'53100', 'a commit fails midway');
query($node, churn());
$expected = digest($node, 'h');
$node->stop('immediate');
$node->start;
is_whole($node, $expected, 'the commit after it survives a crash');

done_testing();
