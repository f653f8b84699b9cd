# When the primary reuses space, a standby's reader gets its own rows or 40001.
use strict;
use warnings;

use Digest::MD5 qw(md5_hex);
use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => "wal_consistency_checking = generic\nautovacuum = off");
my $standby = start_standby($primary, 'standby',
	conf => "max_standby_streaming_delay = -1\nwal_receiver_status_interval = 1s");
my $compact = "SELECT FROM dyntable.compact('t');";
my $size = q{SELECT pg_relation_size('"t$storage"')};

sub change
{
	my ($sql) = @_;

	query($primary, $sql);
	$primary->wait_for_catchup($standby);
	return;
}

sub configure_standby
{
	my ($setting) = @_;

	$standby->append_conf('postgresql.conf', $setting);
	$standby->restart;
	$primary->wait_for_catchup($standby);
	return;
}

# A session with a cursor that has fetched one row, and all the rows that it owes.
sub open_cursor
{
	my ($setting) = @_;
	my $session = session($standby);
	my $rest = query($primary, 'SELECT * FROM t ORDER BY k OFFSET 1');

	$session->query_safe(($setting // '')
		. 'BEGIN ISOLATION LEVEL REPEATABLE READ;
			DECLARE c CURSOR FOR SELECT * FROM t ORDER BY k; FETCH c');
	return ($session, md5_hex($rest));
}

# The digest of a statement's rows, or its SQLSTATE.  Ends the session.
sub finish
{
	my ($session, $sql) = @_;
	my ($rows, $failed) = $session->query($sql);
	my $outcome = $failed ? $session->{stderr} =~ s/.*ERROR: +(\w+).*/$1/sr : md5_hex($rows);

	$session->quit;
	return $outcome;
}

sub replace_all
{
	change('DELETE FROM t;' . ($compact . churn(3000)) x 2 . $compact);
	return;
}

create_twins($primary, "WITH (min_data_ttl = '0', compression = none)");

# Pruning a heap page would conflict with the standby's snapshots too.
query($primary, 'DROP TABLE h; ALTER TABLE "t$storage" SET (vacuum_truncate = off); VACUUM');
change(churn(3000) . $compact . churn());

my ($reader, $owed) = open_cursor();
change(churn(1000, 'spilled') . "SELECT dyntable.flush('t');" . churn());
is(finish($reader, 'FETCH ALL c'), $owed, 'a cursor outlives a flush');

# New chunks, so that the standby's cache does not have the cursor's blocks.
change(churn(3000) . $compact);
($reader, $owed) = open_cursor();
my ($looker) = open_cursor();
my ($traveller) = open_cursor('SET dyntable.read_timestamp = ' . new_timestamp($primary) . ';');
replace_all();
like(finish($reader, 'FETCH ALL c'), qr/^(40001|$owed)$/, 'a cursor loses its blocks');
is(finish($looker, 'SELECT * FROM t WHERE k = 600'), '40001', 'a lookup loses its version');
is(finish($traveller, 'SELECT * FROM t WHERE k = 600'), '72000', 'a timestamp is not retained');
is(digest($standby, 't'), digest($primary, 't'), 'a new snapshot reads on');

# Compaction need not wait for other databases, though every snapshot lists their writers.
query($primary, 'CREATE DATABASE other');
my $writer = session([ $primary, 'other' ]);
$writer->query_safe('BEGIN; CREATE TABLE elsewhere ()');
change((churn() . "SELECT FROM dyntable.flush('t');") x 12);
$primary->poll_query_until('postgres', 'SELECT compactions > 0 AND chunk_count < 12 FROM dyntable.tables')
  or die 'no worker compacted';
change(churn());
is(digest($standby, 't'), digest($primary, 't'), 'a writer in another database is no conflict');
$writer->quit;

configure_standby('hot_standby_feedback = on');
($reader, $owed) = open_cursor();
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'no feedback';
replace_all();
is(finish($reader, 'FETCH ALL c'), $owed, 'feedback keeps the rows of a cursor');

configure_standby("hot_standby_feedback = off\nmax_standby_streaming_delay = 0");
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NULL FROM pg_stat_replication')
  or die 'feedback goes on';
my $old_size = query($standby, $size);
change("DELETE FROM t WHERE k > 100; $compact");
is(query($standby, $size), $old_size, 'vacuum_truncate = off keeps the file');

# A standby would hold truncation's lock for as long as this transaction stays open.
query($primary, 'ALTER TABLE "t$storage" RESET (vacuum_truncate)');
$writer = session($primary);
$writer->query_safe("BEGIN; $compact");
change('CREATE TABLE flushes_wal ()');
is(sqlstate($standby, "SET lock_timeout = '10s'; SELECT FROM t"),
	'ok', 'compaction in an open transaction does not lock the standby');
$writer->query_safe('COMMIT');
$writer->quit;

change($compact);
ok($standby->poll_query_until('postgres', "SELECT ($size) < $old_size / 4"),
	'truncation reaches the standby');
change(churn(3000));
is(digest($standby, 't'), digest($primary, 't'), 'and the file grows again');

# Two readers wait for one index, while the next is dropped: one plans, and one has a plan.
change(
	'CREATE TABLE pairs (k int PRIMARY KEY, a int, b int) USING dyntable;
	INSERT INTO pairs SELECT g, g, g FROM generate_series(1, 5000) g;
	CREATE INDEX by_a ON pairs (a); CREATE INDEX by_b ON pairs (b); ANALYZE pairs');
my $by_both = 'SELECT k FROM pairs WHERE a = 1 UNION ALL SELECT k FROM pairs WHERE b = 2';
my ($planner, $executor) = map { session($standby) } 1 .. 2;
$executor->query_safe("PREPARE by_both AS $by_both; EXECUTE by_both");
$writer = session($primary);
$writer->query_safe('BEGIN; ALTER INDEX by_a SET TABLESPACE pg_default');
change('CREATE TABLE flushes_the_lock ()');
$planner->query_until(qr/sent/, "\\echo sent\n$by_both;\n");
$executor->query_until(qr/sent/, "\\echo sent\nEXECUTE by_both;\n");
$standby->poll_query_until('postgres', 'SELECT count(*) = 2 FROM pg_locks WHERE NOT granted')
  or die 'the readers do not wait';
change('DROP INDEX CONCURRENTLY by_b');
$writer->query_safe('COMMIT');
$writer->quit;
is(finish($planner, ''), md5_hex("1\n2"), 'planning passes over an index that has just been dropped');
is(finish($executor, ''), '40001', 'a plan that needs it conflicts with recovery');

done_testing();
