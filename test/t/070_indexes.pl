# Indexes through online builds, crashes and prepared transactions, and on a standby.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => 'autovacuum = off');
my $standby = start_standby($primary, 'standby');
my $by_value = 'SELECT md5(ARRAY(SELECT k FROM %s ORDER BY v COLLATE "C", k)::text)';

sub is_whole_everywhere
{
	my ($name) = @_;
	my $digest = digest($primary, 'h');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_whole($primary, $digest, $name);
	replay($primary, $standby);
	is_whole($standby, $digest, "$name, on the standby");
	is( query($standby, "SET dyntable.force_index = by_v; " . sprintf $by_value, 't'),
		query($primary, sprintf $by_value, 'h'),
		"$name, read through an index there");
	return;
}

sub state_of
{
	my ($index) = @_;
	return query($primary, "SELECT state FROM dyntable.indexes WHERE index_name::text = '$index'");
}

# Runs SQL while a command is stopped at a point, and returns the command's errors.
sub meanwhile
{
	my ($point, $command, $sql) = @_;
	my $session = pause_in($primary, $point, "\\set VERBOSITY default\n$command");
	my $answer = query($primary, "SET dyntable.fault_injection = ''; $sql");

	set_fault($primary, '');
	$session->query('SELECT');
	my $errors = $session->{stderr};
	$session->quit;
	return ($errors, $answer);
}

create_twins($primary, "WITH (min_data_ttl = '0', desired_chunk_size = '64kB')");
query($primary, 'CREATE INDEX by_v ON t (v)');
fill_twins($primary);
is_whole_everywhere('entries in chunks and in the journal');

my (undef, $progress) = meanwhile(
	'index_before_manifest',
	'CREATE INDEX CONCURRENTLY online ON t (left(v, 4)) INCLUDE (v)',
	churn(600) . "DELETE FROM t WHERE k > 1900; DELETE FROM h WHERE k > 1900;
	SELECT FROM dyntable.compact('t'); SELECT FROM dyntable.compact('t');
	SELECT state, tuples_total = (SELECT sum(rows_written) FROM dyntable.progress)
	FROM pg_stat_progress_create_index JOIN dyntable.indexes ON index_name = index_relid");
is($progress, 'building|t', 'a build shows its progress');
is(state_of('online'), 'valid', 'and ends');
is_whole_everywhere('deletes win over history that came after they were compacted');
query($primary, "SELECT FROM dyntable.compact('t')");
is_whole_everywhere('also once the two are merged');

# Writers cannot see these duplicates, so the build has to.
query(
	$primary, 'CREATE TABLE u (k int PRIMARY KEY, a int) USING dyntable;
	INSERT INTO u SELECT g, g FROM generate_series(1, 100) g');
my $unique = 'CREATE UNIQUE INDEX CONCURRENTLY sole ON u (a)';
for my $sql ('INSERT INTO u VALUES (0, 7)',
	'INSERT INTO u VALUES (-1, 7); DELETE FROM u WHERE k = 7')
{
	my ($errors) = meanwhile('index_after_snapshot', $unique, $sql);

	like($errors, qr/could not create unique index "sole".*Key \(a\)=\(7\)/s, "the build fails after $sql");
	is(state_of('sole'), 'invalid', 'and leaves an invalid index');
	query($primary, 'DROP INDEX sole; DELETE FROM u WHERE k = 0');
}
meanwhile('index_after_snapshot', $unique,
	'UPDATE u SET a = 0 WHERE k = 5; INSERT INTO u VALUES (0, 5)');
is(query($primary, "SELECT problem FROM dyntable.verify('u')") . state_of('sole'),
	'valid', 'a value that passes to another row is no duplicate');

for my $point (qw(index_after_snapshot chunk_mid_write index_after_history))
{
	sqlstate($primary,
		"SET dyntable.fault_injection = '$point:error'; CREATE INDEX CONCURRENTLY broken ON t (v)");
	query($primary, churn());
	is(sqlstate($primary, "SELECT dyntable.read_index('broken')"),
		'55000', "a build that failed at $point cannot be read");
	query($primary, 'REINDEX INDEX broken');
	is_whole($primary, digest($primary, 'h'), 'until it is rebuilt');
	query($primary, 'DROP INDEX CONCURRENTLY broken');
}

# Writers race for a few keys and values, and take back what they claimed when they lose.
query(
	$primary, 'CREATE TABLE raced (k int PRIMARY KEY, a int UNIQUE, b int UNIQUE, n int) USING dyntable');
my $race = '\set k random(1, 6)
	\set a random(1, 6)
	INSERT INTO raced VALUES (:k, :a, :a, 0) ON CONFLICT DO NOTHING;
	\set k random(1, 6)
	UPDATE raced SET n = (n + 1) % 3 WHERE k = :k;
	\set k random(1, 6)
	DELETE FROM raced WHERE k = :k;';
$primary->pgbench(
	'-n -c 4 -t 300 --max-tries 20',
	0, [qr{processed: 1200/1200}], [qr/^$/],
	'no conflict escapes ON CONFLICT DO NOTHING',
	{
		race => $race,
		build => 'SELECT pg_try_advisory_lock(1) AS is_mine \gset
		\if :is_mine
			CREATE INDEX CONCURRENTLY by_n ON raced (n);
			SELECT 1 / (count(*) = 0)::int FROM dyntable.verify(\'raced\');
			DROP INDEX CONCURRENTLY by_n;
			SELECT pg_advisory_unlock(1);
		\endif'
	});
is(query($primary, "SELECT problem FROM dyntable.verify('raced')"), '', 'and the indexes hold');

# A standby's snapshot is not among those that a build waits for. Feedback keeps the
# pruning of catalogs from ending it.
query($standby, 'ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf()');
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'the standby sends no feedback';
replay($primary, $standby);
my $reader = session($standby);
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
query($primary, 'DELETE FROM u WHERE k = 50; CREATE INDEX CONCURRENTLY late ON u (a DESC)');
replay($primary, $standby);
is($reader->query_safe('SET enable_sort = off; SELECT k FROM u WHERE a <= 50 ORDER BY a DESC LIMIT 1'),
	50, 'an older snapshot on the standby keeps its rows');
$reader->query("SELECT dyntable.read_index('late')");
like($reader->{stderr}, qr/55000/, 'by not using the index');
$reader->quit;

# A crash with one transaction prepared, one half committed, and a build half done.
query($primary, 'BEGIN; INSERT INTO u VALUES (200, 200); CREATE INDEX prepared ON u (a, k);'
	  . "PREPARE TRANSACTION 'p'");
my $while_prepared = new_timestamp($primary);
query($primary, churn());
my $builder = pause_in(
	$primary, 'index_before_manifest',
	"SET dyntable.fault_injection = 'index_before_manifest:pause';
	CREATE INDEX CONCURRENTLY cut ON t (v)");
my $writer = pause_in($primary, 'commit_before_journal:1', churn());
$primary->stop('immediate');
$_->{run}->kill_kill for $builder, $writer;
$primary->start;
set_fault($primary, '');

is(state_of('cut'), 'invalid', 'a crashed build is not used');
is_whole_everywhere('after a crash between the records of a table and its index');
query($primary, "COMMIT PREPARED 'p'");
is(sqlstate($primary, 'INSERT INTO u VALUES (201, 200)'), '23505', 'prepared entries count');
is(query($primary, "SELECT problem FROM dyntable.verify('u')"), '', 'and are all there');
is( sqlstate(
		$primary,
		"SET dyntable.read_timestamp = $while_prepared; SELECT dyntable.read_index('prepared')"),
	'55000',
	'an index does not show its transaction before the commit');

query($primary, 'DROP INDEX cut; VACUUM t; REINDEX TABLE CONCURRENTLY t;' . churn());
replay($primary, $standby);
$standby->promote;
query($standby, churn());
is_whole($standby, digest($standby, 'h'), 'a promoted standby maintains indexes');

done_testing();
