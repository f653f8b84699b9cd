# Every committed delta counts once: under load, on a standby, after a crash and in a dump.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => 'log_statement = none');

query(
	$primary, q{
	CREATE ROLE counter LOGIN;
	GRANT USAGE ON FOREIGN SERVER dyntable TO counter;
	GRANT CREATE ON SCHEMA public TO counter;
	SET ROLE counter;
	CREATE TABLE t (k int PRIMARY KEY, n bigint OPTIONS (aggregate 'sum'),
		side bigint OPTIONS (lock 'side') DEFAULT 0)
		USING dyntable WITH (min_data_ttl = '0 s', merge_rows_on_flush = on);
	CREATE TABLE first (k int PRIMARY KEY) USING dyntable;
	CREATE TABLE deltas (k int, n bigint, side bigint DEFAULT 0);
	INSERT INTO t VALUES (1, 0), (2, 0);
	INSERT INTO deltas VALUES (1, 0), (2, 0);
	CREATE VIEW wrong AS
	SELECT count(*) FROM t
	FULL JOIN (SELECT k, sum(n) AS n, sum(side) AS side FROM deltas GROUP BY k) d USING (k)
	WHERE (t.n, t.side) IS DISTINCT FROM (d.n, d.side)});
my $standby = start_standby($primary, 'standby');

sub add
{
	my ($k, $n) = @_;
	return "INSERT INTO t VALUES ($k, $n) ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n;
		INSERT INTO deltas VALUES ($k, $n);";
}

# Opposite orders would deadlock, and REPEATABLE READ would fail, with exclusive locks.
my $choose = "\\set k random(1, 2)\n\\set other 3 - :k\n\\set n random(-9, 99)\n";
my %shared = (
	'add@30' => $choose . 'BEGIN;' . add(':k', ':n') . add(':other', 1) . 'COMMIT;',
	'repeatable@10' => $choose . q{
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		INSERT INTO deltas VALUES (:k, :n);
		UPDATE t SET n = n + :n WHERE k = :k;
		COMMIT;},
	'abort@5' => $choose . 'BEGIN;' . add(':k', ':n') . 'ROLLBACK;',
	'side@5' => $choose . q{
		BEGIN;
		UPDATE t SET side = side + 1 WHERE k = :k;
		INSERT INTO deltas VALUES (:k, 0, 1);
		COMMIT;},
	'check@3' => 'SELECT 1 / (count = 0)::int FROM wrong;',
	'flush@2' => q{SELECT dyntable.flush('t');},
	'compact@1' => q{SELECT dyntable.compact('t');});
my %mixed = (
	'add@30' => $choose . 'BEGIN;' . add(':k', ':n') . 'COMMIT;',
	'drain@3' => $choose . q{
		BEGIN;
		SELECT n AS total FROM t WHERE k = :k FOR UPDATE \gset
		UPDATE t SET n = 0 WHERE k = :k;
		INSERT INTO deltas VALUES (:k, -(:total));
		COMMIT;},
	map { $_ => $shared{$_} } 'check@3', 'flush@2', 'compact@1');

for my $load ([ 'shared writers', \%shared ], [ 'shared and exclusive writers', \%mixed ])
{
	my ($name, $scripts) = @$load;

	$primary->pgbench(
		'--no-vacuum --random-seed=1 --client=6 --transactions=200 --username=counter',
		0,
		[qr{actually processed: 1200/1200}],
		[qr/\A.*random seed.*\n\z/], $name,
		{ map { ("${name}_$_" =~ tr/ /_/r) => $scripts->{$_} } keys %$scripts });
}

# The earlier timestamp reaches t second, because its commit pauses at the other table.
query($primary, q{ALTER TABLE t SET (min_data_ttl = '1 hour', merge_rows_on_flush = off)});
my $late = pause_in($primary, 'commit_after_publish',
	'BEGIN; INSERT INTO first VALUES (1);' . add(1, 1000) . 'COMMIT');
query($primary, q{SET dyntable.fault_injection = ''; BEGIN;} . add(1, 1) x 20 . 'COMMIT');
is(query($primary, 'TABLE wrong'), 0, 'a later timestamp is visible first');
resume($primary, $late);
query($primary, q{SELECT dyntable.flush('t'); BEGIN;} . add(2, 5) . 'COMMIT');
is(query($primary, q{TABLE wrong; SELECT problem FROM dyntable.verify('t')}),
	0, 'and the earlier one takes its place below it');

replay($primary, $standby);
is(query($standby, 'TABLE wrong'), 0, 'a standby has the totals');

query($primary, 'BEGIN;' . add(1, 7) . q{PREPARE TRANSACTION 'survivor'});
$primary->stop('immediate');
$primary->start;
query($primary, 'BEGIN;' . add(1, 11) . q{COMMIT; COMMIT PREPARED 'survivor'});
is(query($primary, 'TABLE wrong'), 0, 'they survive a crash');

# A flush has the first and the last delta, and a later merge the middle one alone. The
# last has a base only by chance, hence the many tables.
query(
	$primary,
	q{CREATE TABLE split (k int NOT NULL, n int) PARTITION BY LIST (k);} . join '',
	map {
		qq{CREATE TABLE split_$_ (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum')) USING dyntable
		WITH (min_data_ttl = '0', merge_rows_on_flush = on, auto_compaction_period = '2 s');
		ALTER TABLE split ATTACH PARTITION split_$_ FOR VALUES IN ($_);}
	} 1 .. 32);
my $add_all = q{INSERT INTO split SELECT g, 1 FROM generate_series(1, 32) g
	ON CONFLICT (k) DO UPDATE SET n = split.n + excluded.n;};
my $parts = q{FROM pg_inherits WHERE inhparent = 'split'::regclass};
my $last = session($primary);
query($primary, $add_all);
$last->query_safe("BEGIN; $add_all");
query($primary, "BEGIN; $add_all PREPARE TRANSACTION 'middle'; COMMIT PREPARED 'middle'");
$last->query_safe('COMMIT');
$last->quit;
query($primary, "SELECT dyntable.flush(inhrelid) $parts");
$primary->poll_query_until('postgres',
	"SELECT bool_and(EXISTS (SELECT FROM dyntable.chunk_status(inhrelid) WHERE reason = 'periodic')) $parts")
  or die 'no periodic compaction';
is(query($primary, 'SELECT sum(n) FROM split; DROP TABLE split'), 96, 'a merge of the middle of a chain loses no delta');

my $dump = $primary->backup_dir . '/dump.sql';
$primary->command_ok([ 'pg_dump', '-f', $dump, 'postgres' ], 'pg_dump');
query($primary, 'CREATE DATABASE restored');
is(query([ $primary, 'restored' ], "\\i $dump\nTABLE public.wrong") =~ s/\A\s+//r,
	0, 'a restore has them');
like(
	query([ $primary, 'restored' ], 'EXPLAIN UPDATE t SET n = n + 1'),
	qr/Row Lock: shared\n.*Lock Groups: default shared$/m,
	'and the options of the columns');

done_testing();
