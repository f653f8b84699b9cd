# Interrupted maintenance, a full disk, a crash and each kind of copy keep the rows, wherever
# they are.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use Placement;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $node = start_node('primary', conf => "autovacuum = off\nlog_statement = none");
my $standby = start_standby($node, 'standby', conf => 'max_standby_streaming_delay = -1');

# Returns the output of SQL, run in each placement's schema.
sub everywhere
{
	my ($where, $sql) = @_;
	return query($where, join '', map { "SET search_path = $_;\n$sql;\n" } @PLACEMENTS);
}

sub write_in_turn
{
	my ($sql) = @_;

	for my $placement (@PLACEMENTS)
	{
		query([ $node, 'postgres', $placement ],
			join "\n", map { $sql->() . placed_in($placement, $_) } 0 .. 2);
	}
	return;
}

sub are_whole
{
	my ($where, $expected, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(everywhere($where, digest_sql('t') . "; SELECT problem FROM dyntable.verify('t')"),
		$expected, $name);
}

sub twins
{
	return everywhere($node, digest_sql('h'));
}

create_placer($node);
for my $placement (@PLACEMENTS)
{
	query($node, "CREATE SCHEMA $placement");
	create_twins([ $node, 'postgres', $placement ], 'WITH (min_data_ttl = 0)');
}
everywhere(
	$node, q{
	ALTER TABLE "t$storage" SET (vacuum_truncate = off);
	CREATE TABLE q ("$row_index" bigint, n serial) USING dyntable;
	SELECT dyntable.register_consumer('q', 'c')});
write_in_turn(sub { churn() . 'INSERT INTO q SELECT FROM generate_series(1, 3);' });
everywhere($node, "SELECT dyntable.trim('q', 0, 4), dyntable.advance_consumer('q', 'c', 0, 6)");
my $expected = twins();

is( everywhere(
		$node, q{SELECT current_schema, journal_bytes > 0,
			ARRAY(SELECT DISTINCT format FROM dyntable.chunk_status('t') ORDER BY 1)
		FROM dyntable.tablet_status('t')}),
	"columns|f|{columns}\nmemory|t|{}\nmixed|t|{columns,rows}\nmixed_anew|f|{columns,rows}\nrows|f|{rows}",
	'the rows are in place');

my $dump = $node->basedir . '/dump';
system_or_bail(qw(pg_dump --no-sync -Fc -f), $dump, $node->connstr('postgres'));
query($node, 'CREATE DATABASE restored TEMPLATE template0');
system_or_bail(qw(pg_restore --single-transaction -d), $node->connstr('restored'), $dump);
query($node, "CREATE DATABASE $_ TEMPLATE postgres STRATEGY $_") for qw(wal_log file_copy);
replay($node, $standby);
for my $database (qw(restored wal_log file_copy))
{
	are_whole([ $_, $database ], $expected, "copy $database on the " . $_->name) for $node, $standby;
	is( everywhere(
			[ $node, $database ], q{INSERT INTO q DEFAULT VALUES; DELETE FROM t;
			SELECT array_agg("$row_index" ORDER BY n),
				(SELECT min("$row_index") FROM dyntable.pull_queue(NULL::q, 'c', 9)) FROM q}),
		join("\n", ('{4,5,6,7,8,9}|6') x @PLACEMENTS),
		'its queues go on where they were');
}
are_whole($node, $expected, 'writes to the copies leave the original alone');

set_fault($node, 'file_before_growth:full');
is(sqlstate([ $node, 'postgres', $_ ], churn(3000, 'spilled')), '53100', "a load fills the disk ($_)")
  for @PLACEMENTS;
are_whole($node, $expected, 'and changes no row');
set_fault($node, '');

for my $case (
	[ compaction_before_manifest => "compact('t')" ],
	[ reshard_before_manifest => "reshard('t', pivot_keys => '[[100], [300]]')" ])
{
	my ($point, $call) = @$case;

	for my $signal (qw(cancel terminate))
	{
		for my $placement (@PLACEMENTS)
		{
			my $offset = -s $node->logfile;
			my $victim = IPC::Run::start(
				[
					qw(psql -Xq -c), "SET application_name = victim; SET search_path = $placement",
					-c => "SET dyntable.fault_injection = '$point:pause'; SELECT dyntable.$call",
					$node->connstr('postgres')
				],
				'>&' => \my $output);

			$node->wait_for_log(qr/victim LOG: +fault injected at "$point"/, $offset);
			query($node, "SELECT pg_${signal}_backend(pid) FROM pg_stat_activity WHERE application_name = 'victim'");
			$victim->finish and die "$call was not interrupted";
		}
		are_whole($node, $expected, "$signal at $point changes no row");
	}
	everywhere($node, "SELECT dyntable.$call");
	are_whole($node, $expected, "and the next $call succeeds");
	write_in_turn(sub { churn() });
	$expected = twins();
}

# Each cursor has one row when the primary reuses the space of the rest.
replay($node, $standby);
my %cursors = map { $_ => session([ $standby, 'postgres', $_ ]) } @PLACEMENTS;
my %owed = map { $_ => query([ $node, 'postgres', $_ ], 'SELECT * FROM h ORDER BY k OFFSET 1') } @PLACEMENTS;
$_->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT * FROM t ORDER BY k; FETCH c') for values %cursors;
everywhere($node,
	"DELETE FROM t; SELECT dyntable.compact('t');
	INSERT INTO t SELECT k, 'other' FROM h; SELECT dyntable.compact('t')");
replay($node, $standby);
for my $placement (@PLACEMENTS)
{
	my ($rows, $failed) = $cursors{$placement}->query('FETCH ALL c');

	ok($failed ? $cursors{$placement}{stderr} =~ /ERROR: +40001/ : $rows eq $owed{$placement},
		"a standby's cursor has its rows or a conflict ($placement)");
	$cursors{$placement}->quit;
}
everywhere($node, 'TRUNCATE t, h');
write_in_turn(sub { churn() });
replay($node, $standby);
$standby->promote;
are_whole($standby, twins(), 'a promoted standby has the rows');
$standby->stop;

# Writers of an indexed column, a counter and a queue are killed among checkpoints.
everywhere(
	$node, q{
	CREATE TABLE c (k int PRIMARY KEY, v int, n int OPTIONS (aggregate 'sum')) USING dyntable;
	CREATE INDEX c_v ON c (v);
	CREATE TABLE tally (k int)});
write_in_turn(sub { 'INSERT INTO c SELECT (SELECT count(*) FROM c) + g, 0, 0 FROM generate_series(1, 9) g;' });
my $script = $node->basedir . '/work';
append_to_file(
	$script, "\\set k random(1, 27)\nCHECKPOINT;\n" . join '', map {
		"BEGIN; SET LOCAL search_path = $_; UPDATE c SET v = v + 1 WHERE k = :k;
		UPDATE c SET n = n + 1 WHERE k = :k; INSERT INTO q DEFAULT VALUES;
		INSERT INTO tally VALUES (:k); COMMIT;\n" =~ s/; /;\n/gr
	} @PLACEMENTS);
my $writers = IPC::Run::start(
	[ qw(pgbench -n -c 3 -T 120 -f), $script, $node->connstr('postgres') . ' application_name=pgbench' ],
	'>&' => \my $output);
$node->poll_query_until('postgres', 'SELECT count(*) > 20 FROM rows.tally') or die $output;
my $last_id = query($node, 'SELECT greatest(max(chunk_id), dyntable.generate_timestamp()) FROM dyntable.chunks');
my $offset = -s $node->logfile;
kill 'KILL', query($node, "SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'pgbench'") || die $output;
$writers->finish;
$node->wait_for_log(qr/ready to accept connections/, $offset);

is( everywhere(
		$node, qq{
		SET dyntable.force_index = c_v;
		CREATE TABLE by_index AS SELECT k, v, n FROM c WHERE v >= 0;
		RESET dyntable.force_index;
		INSERT INTO q DEFAULT VALUES;
		SELECT FROM dyntable.flush('c');
		SELECT NOT EXISTS ((TABLE c EXCEPT ALL TABLE by_index) UNION ALL (TABLE by_index EXCEPT ALL TABLE c)),
			(SELECT bool_and(v = n AND n = (SELECT count(*) FROM tally WHERE k = c.k)) FROM c),
			(SELECT "\$row_index" FROM q ORDER BY n DESC LIMIT 1) = (SELECT 9 + count(*) FROM tally),
			(SELECT max(chunk_id) > $last_id FROM dyntable.chunk_status('c'));
		SELECT problem FROM dyntable.verify('c')}),
	join("\n", ('t|t|t|t') x @PLACEMENTS),
	'after SIGKILL the index agrees, each delta counts once, and row indexes and chunk ids go on');

done_testing();
