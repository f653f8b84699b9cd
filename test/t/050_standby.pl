# A hot standby reads what the primary has committed, at every step of its work.
use strict;
use warnings;

use DynTest;
use List::Util qw(maxstr minstr);
use Test::More;
use Twin;

# All else that a dynamic table logs is a whole page, or changes no page.
my $primary = start_node('primary', conf => "wal_consistency_checking = generic\nautovacuum = off");
my $standby = start_standby($primary, 'standby');
my %history;

sub agree
{
	my ($name) = @_;
	my $digest = digest($primary, 'h');

	replay($primary, $standby);
	is_whole($standby, $digest, $name);
	return $digest;
}

sub step
{
	my ($name, $sql) = @_;
	my $timestamp = query($primary, "$sql; SELECT dyntable.generate_timestamp()");

	$history{$timestamp} = [ $name, agree($name) ];
	return;
}

create_twins($primary, "WITH (desired_chunk_size = '64kB', compression = none)");
agree('a table that was never written');
is(query($standby, 'SELECT chunk_count FROM dyntable.tables'), 0, 'and its row in the view');

step('journal', churn(2000));
step('flush', "SELECT FROM dyntable.flush('t');" . churn());
step('spill', churn(1500, 'spilled'));
step('savepoint rolled back',
	'BEGIN;' . churn() . 'SAVEPOINT s;' . churn(1500, 'spilled') . 'ROLLBACK TO s; COMMIT');
step('prepared', 'BEGIN;' . churn() . "PREPARE TRANSACTION 'p'");
step('prepared, then compacted', "SELECT FROM dyntable.compact('t')");
step('commit prepared', "COMMIT PREPARED 'p'");
step('rollback prepared',
	'BEGIN;' . churn() . "PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'");

for (
	[ journal_mid_record => churn() ],
	[ commit_after_publish => churn() ],
	[ commit_before_stamp => churn(1500, 'spilled') ],
	[ flush_before_manifest => "SELECT dyntable.flush('t')" ],
	[ 'compaction_after_manifest:1' => "SELECT dyntable.compact('t')" ])
{
	my ($point, $sql) = @$_;
	my $latest = maxstr keys %history;
	my $session = pause_in($primary, $point, $sql);

	agree("stopped at $point");
	is(digest($standby, 't', $latest), $history{$latest}[1], 'and at the last timestamp');
	resume($primary, $session);
	step("past $point", '');
}

step('vacuum full', churn() . 'VACUUM FULL t;' . churn());
$standby->stop('immediate');
$standby->start;
step('after a crash of the standby', churn());

# The record of a commit that the primary's crash cut short stays in the journal.
my $doomed = pause_in($primary, 'journal_mid_record', churn());
replay($primary, $standby);
query($primary, 'ALTER SYSTEM RESET dyntable.fault_injection');
$primary->stop('immediate');
$doomed->{run}->kill_kill;
$primary->start;
step('after a crash of the primary', churn());

is(digest($standby, 't', $_), $history{$_}[1], "at the timestamp of: $history{$_}[0]")
  for sort keys %history;

my $changes = sprintf 'SELECT count(*), sum(hashtext(c::text)) FROM dyntable.changes(NULL::t, %s, %s) c',
  minstr(keys %history), maxstr(keys %history);
is(query($standby, $changes), query($primary, "$changes HAVING count(*) > 0"), 'the changes agree');

my $views = q{
	SELECT chunk_count, data_bytes, journal_bytes, retained_timestamp FROM dyntable.tables;
	SELECT flushed_row_count FROM dyntable.tablets;
	SELECT * FROM dyntable.chunks ORDER BY chunk_id;
	SELECT * FROM dyntable.progress};
step('compact', "SELECT FROM dyntable.compact('t');" . churn());
is(query($standby, $views), query($primary, $views), 'the views agree');

is(sqlstate($standby, $_), '25006', "refused: $_")
  for (
	'INSERT INTO t VALUES (-1)', 'SELECT FROM t FOR UPDATE',
	'TRUNCATE t', 'ANALYZE t',
	"SELECT dyntable.flush('t')", "SELECT dyntable.compact('t')",
	'SELECT dyntable.generate_timestamp()');

step('rewrite', 'ALTER TABLE t ALTER k TYPE bigint;' . churn());
step('truncate', 'TRUNCATE t, h;' . churn());

# Nothing but the commit itself tells the standby that time has moved on.
my $moment = query($primary, churn() . 'SELECT clock_timestamp()');
my $read = "SET dyntable.read_timestamp = '%s'; SELECT count(*) > 0 FROM t";
ok( $standby->poll_query_until('postgres', sprintf($read, $moment)),
	'a time just past the last commit becomes readable');
is(digest($standby, 't', $moment), digest($primary, 'h'), 'and holds that commit');

# The standby gives this read as long as it takes any worker to start.
my $clock = q{SELECT md5(pg_read_binary_file(pg_relation_filepath('dyntable.clock')))};
my $idle_clock = query($primary, "CHECKPOINT; $clock");
is(sqlstate($standby, sprintf $read, query($primary, 'SELECT clock_timestamp()')),
	'22023', 'a time that the primary has not closed is refused');
is(query($primary, "CHECKPOINT; $clock"), $idle_clock, 'an idle primary logs no timestamps');

done_testing();
