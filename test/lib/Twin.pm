# Dynamic table t and its heap twin h, for tests that copy a database or a server.
#
# Functions take a node, or [NODE, DATABASE], or [NODE, DATABASE, SCHEMA].
package Twin;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(query sqlstate session create_twins churn fill_twins digest digest_sql
  is_whole new_timestamp replay status eventually set_fault pause_in pause_worker resume);

# A node, a database, and SQL to run first.
sub place
{
	my ($where) = @_;
	my ($node, $database, $schema) = ref $where eq 'ARRAY' ? @$where : ($where, 'postgres');

	return ($node, $database, $schema ? "SET search_path = $schema;" : '');
}

sub query
{
	my ($where, $sql) = @_;
	my ($node, $database, $setup) = place($where);
	return $node->safe_psql($database, $setup . $sql);
}

# The SQLSTATE of the first error, or "ok".
sub sqlstate
{
	my ($where, $sql) = @_;
	my ($node, $database, $setup) = place($where);
	my (undef, undef, $errors) = $node->psql($database, "\\set VERBOSITY sqlstate\n$setup$sql");

	return $errors =~ /(?:ERROR|FATAL): +(\w+)/ ? $1 : $errors || 'ok';
}

# A connection that stays open, and goes on after errors.
sub session
{
	my ($where) = @_;
	my ($node, $database, $setup) = place($where);
	my $session = $node->background_psql($database, on_error_stop => 0);

	$session->query("\\set VERBOSITY sqlstate\n$setup");
	return $session;
}

# create_twins(WHERE, CLAUSES): the clauses follow "USING dyntable".
sub create_twins
{
	my ($where, $clauses) = @_;

	$clauses //= '';
	query(
		$where, qq{
		CREATE TABLE t (k int PRIMARY KEY, v text) USING dyntable $clauses;
		CREATE TABLE h (k int PRIMARY KEY, v text);} . q{
		CREATE PROCEDURE churn(round int, row_count int) LANGUAGE plpgsql AS $$
		DECLARE
			side text;
		BEGIN
			FOREACH side IN ARRAY ARRAY['t', 'h'] LOOP
				CONTINUE WHEN to_regclass(side) IS NULL;
				EXECUTE format('INSERT INTO %s SELECT k, repeat(md5($1 || ''/'' || k), 4)
					FROM generate_series($1 * 37 %% 500, $1 * 37 %% 500 + $2) k
					ON CONFLICT (k) DO UPDATE SET v = excluded.v', side)
					USING round, row_count;
				EXECUTE format('DELETE FROM %s WHERE k = ANY ($1)', side)
					USING ARRAY(SELECT generate_series(round % 11, row_count, 11));
			END LOOP;
		END $$});
	return;
}

my $round = 0;

# churn(ROWS, 'spilled'): SQL that inserts, updates and deletes alike in both tables.
sub churn
{
	my ($row_count, $spilled) = @_;
	my $call = sprintf 'CALL churn(%d, %d);', ++$round, $row_count // 200;

	return $call unless $spilled;
	return "SET dyntable.write_buffer_size = '64kB'; $call RESET dyntable.write_buffer_size;";
}

# Leaves rows in compacted, loaded and flushed chunks, and in the journal alone.
sub fill_twins
{
	my ($where) = @_;
	my $sql = join "\n", churn(2000), "SELECT FROM dyntable.compact('t');",
	  churn(1000, 'spilled'), churn(), "SELECT FROM dyntable.flush('t');", churn(),
	  'BEGIN;', churn(1000, 'spilled'), 'ROLLBACK;',
	  "SELECT journal_bytes > 0 AND chunk_count > 0 FROM dyntable.tables
		WHERE table_name = 't'::regclass";

	query($where, $sql) eq 't' or die 'the table lacks chunks or unflushed rows';
	return;
}

# digest_sql(TABLE, KEY): a query for its rows.  The key is k unless it is given.
sub digest_sql
{
	my ($table, $key) = @_;

	$key //= 'k';
	return "SELECT count(*) || ' ' || coalesce(md5(string_agg(r::text, ',' ORDER BY $key)), '')
		FROM $table r";
}

# digest(WHERE, TABLE, TIMESTAMP)
sub digest
{
	my ($where, $table, $timestamp) = @_;
	my $setting = $timestamp ? "SET dyntable.read_timestamp = '$timestamp';" : '';

	return query($where, $setting . digest_sql($table));
}

# is_whole(WHERE, DIGEST, NAME): scans, lookups and the twin agree, and verify is content.
sub is_whole
{
	my ($where, $expected, $name) = @_;
	my @sources = ('t', '(SELECT * FROM t WHERE k = ANY (ARRAY(SELECT k FROM h)))', 'h');
	my $sql = join ';', (map { digest_sql($_) } @sources),
	  "SELECT problem FROM dyntable.verify('t')";

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(query($where, $sql), join("\n", ($expected) x @sources), $name);
}

sub new_timestamp
{
	my ($where) = @_;
	return query($where, 'SELECT dyntable.generate_timestamp()');
}

# replay(PRIMARY, STANDBY): also waits for WAL that no commit has flushed.
sub replay
{
	my ($primary, $standby) = @_;

	query($primary, q{SELECT pg_logical_emit_message(true, '', '')});
	$primary->wait_for_catchup($standby);
	return;
}

sub status_sql
{
	my ($expression) = @_;
	return "SELECT $expression FROM dyntable.tables WHERE table_name = 't'::regclass";
}

# status(WHERE, EXPRESSION): its value on t's row of dyntable.tables.
sub status
{
	my ($where, $expression) = @_;
	return query($where, status_sql($expression));
}

# eventually(WHERE, CONDITION, NAME): it comes to hold for that row.
sub eventually
{
	my ($where, $condition, $name) = @_;
	my ($node, $database, $setup) = place($where);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok($node->poll_query_until($database, $setup . status_sql($condition)), $name)
	  || diag status($where, 'row_to_json(tables)');
}

sub set_fault
{
	my ($node, $fault) = @_;

	query($node,
		"ALTER SYSTEM SET dyntable.fault_injection = '$fault'; SELECT pg_reload_conf()");
	$node->poll_query_until('postgres',
		"SELECT current_setting('dyntable.fault_injection') = '$fault'")
	  or die 'the setting was not reloaded';
	return;
}

# pause_in(NODE, POINT[:SKIP], SQL): returns a session whose SQL has stopped at the point.
sub pause_in
{
	my ($node, $where, $sql) = @_;
	my ($point, $skip) = split /:/, $where;
	my $offset = -s $node->logfile;
	my $session;

	set_fault($node, "$point:pause:" . ($skip // 0));
	$session = session($node);
	$session->query_until(qr/sent/, "\\echo sent\n$sql;\n");
	$node->wait_for_log(qr/fault injected at "$point"/, $offset);
	return $session;
}

# pause_worker(WHERE, POINT, SQL): returns the worker that the SQL leads to the point.
sub pause_worker
{
	my ($where, $point, $sql) = @_;
	my ($node) = place($where);
	my $offset = -s $node->logfile;
	my $arrival = qr/\[(\d+)\] dyntable .*fault injected at "$point"/;

	set_fault($node, "$point:pause");
	query($where, "SET dyntable.fault_injection = ''; $sql");
	$node->wait_for_log($arrival, $offset);
	return (slurp_file($node->logfile, $offset) =~ $arrival)[0];
}

# Lets the session of pause_in finish.
sub resume
{
	my ($node, $session) = @_;

	set_fault($node, '');
	$session->query_safe('SELECT');
	$session->quit;
	return;
}

1;
