# A batch of vectors loses and repeats no row when the chunks under it are replaced,
# nor after a rollback, a crash or a restore.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => 'hot_standby_feedback = on');
query(
	$primary, q{
	CREATE TABLE t (k int PRIMARY KEY, v int, w int) USING dyntable
		WITH (optimize_for = scan, row_index_stride = 100, min_data_ttl = 0);
	CREATE TABLE q (LIKE t) USING dyntable WITH (optimize_for = scan, row_index_stride = 100);
	ALTER TABLE "t$storage" SET (vacuum_truncate = off);
	ALTER TABLE "q$storage" SET (vacuum_truncate = off);
	-- At one row it waits, and then makes its backend load the latest manifests.
	CREATE FUNCTION gate(k int) RETURNS boolean LANGUAGE plpgsql STABLE COST 1 AS $$
	BEGIN
		IF k = 1550 THEN
			PERFORM pg_advisory_xact_lock_shared(1);
			PERFORM FROM t, q LIMIT 1;
		END IF;
		RETURN true;
	END $$});
my $standby = start_standby($primary, 'standby');

sub fill
{
	query(
		$primary, q{
		TRUNCATE t, q;
		INSERT INTO t SELECT i, 1, i FROM generate_series(1, 3000) i;
		INSERT INTO q SELECT i, 1 + (i % 10 = 0)::int, i FROM generate_series(1, 3000) i;
		SELECT dyntable.flush('t'), dyntable.flush('q');
		UPDATE t SET v = 2 WHERE k % 10 = 0});
	replay($primary, $standby);
	return;
}

my $changes = q{
	UPDATE t SET v = 100; DELETE FROM t WHERE k % 3 = 0; INSERT INTO q TABLE q;
	SELECT dyntable.reshard('t', 4); SELECT dyntable.compact('t'), dyntable.compact('q')};
my %queries = (
	'a filter' => 'SELECT sum(v), sum(w) FROM %s WHERE gate(k)',
	'an aggregate' => 'SELECT sum(v) FILTER (WHERE gate(k)), sum(w) FROM %s',
	'a grouping' => 'SELECT sum(v), sum(w) FROM (SELECT sum(v) v, sum(w) w FROM %s WHERE gate(k) GROUP BY k) g');

for my $node ($primary, $standby)
{
	my ($reader, $keeper) = map { session($node) } 1, 2;
	for my $case (map { ([ $_, 't' ], [ $_, 'q' ]) } sort keys %queries)
	{
		my $sql = sprintf $queries{ $case->[0] }, $case->[1];
		my $name = "$case->[0] of $case->[1] on the " . $node->name;

		fill();
		like(query($node, "EXPLAIN ANALYZE $sql"), qr/batched=/, "$name takes batches");
		$keeper->query_safe('SELECT pg_advisory_lock(1)');
		$reader->query_until(qr/sent/, "\\echo sent\n$sql;\n");
		$node->poll_query_until('postgres', "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'advisory'")
		  or die 'the reader does not wait';
		query($primary, $changes);
		replay($primary, $standby);
		$keeper->query_safe('SELECT pg_advisory_unlock(1)');
		is($reader->query_safe(''), '3300|4501500', "$name keeps to its snapshot");
	}
	$_->quit for $reader, $keeper;
}

sub is_batched_and_right
{
	my ($database, $when) = @_;

	for my $table ('t', 'q')
	{
		my $sql = "SELECT sum(v), sum(w) FROM $table WHERE w > 0";

		like($primary->safe_psql($database, "EXPLAIN ANALYZE $sql"), qr/batched=/, "$table takes batches $when");
		is($primary->safe_psql($database, $sql), '3300|4501500', "$table has its rows $when");
	}
	return;
}

fill();
query($primary, 'BEGIN; UPDATE t SET v = 100; INSERT INTO q TABLE q; ROLLBACK');
is_batched_and_right('postgres', 'after a rollback');
$primary->stop('immediate');
$primary->start;
is_batched_and_right('postgres', 'after a crash');

my $dump = $primary->basedir . '/dump';
query($primary, 'CREATE DATABASE restored');
$primary->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'a dump is made');
$primary->command_ok([ 'pg_restore', '-e', '-d', 'restored', $dump ], 'and restored');
$primary->safe_psql('restored', "SELECT dyntable.flush('t'), dyntable.flush('q')");
is_batched_and_right('restored', 'after a restore');

done_testing();
