# dyntable status, and the command's own options.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('primary', conf => 'dyntable.cells = 2');

$ENV{PGPORT} = $node->port;
$ENV{PGDATABASE} = 'postgres';

sub status
{
	my (@options) = @_;
	my ($output, $errors);

	IPC::Run::run([ qw(dyntable status), @options ], '>', \$output, '2>', \$errors);
	is("$? $errors", '0 ', "status @options succeeds");
	return $output;
}

sub fields
{
	my ($rows, @names) = @_;

	return join '; ', map { join ' ', @$_{@names} } @$rows;
}

command_like([qw(dyntable --help)], qr/^  export .*^  status /ms, 'the commands are listed');
command_like([ 'dyntable', $_, '--help' ], qr/^  dyntable $_ .*--dbname/ms, "$_ has help")
  for qw(export status);
command_like([qw(dyntable --version)], qr/^dyntable .* for PostgreSQL \d+/, 'the version');
command_fails_like([qw(dyntable stats)], qr/unrecognized command "stats"/, 'an unknown command');
command_fails_like([qw(dyntable status --watch=0)], qr/--watch must be in range/, 'a bad period');
command_fails_like([qw(dyntable status --watch 5)], qr/first is "5"/, 'a stray argument');
command_fails_like(
	[qw(dyntable status -d template1)],
	qr/not installed in database "template1".*CREATE EXTENSION/s,
	'a database without the extension');

like(status(), qr/can see no dynamic tables.*Cells/s, 'a database without tables');
is_deeply(decode_json(status('--json'))->{tables}, [], '... has an empty list in JSON');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE accounts (id int PRIMARY KEY) USING dyntable;
	INSERT INTO accounts SELECT generate_series(1, 1000);
	SELECT dyntable.reshard('accounts', pivot_keys => '[[500]]');
	SELECT dyntable.compact('accounts');
	CREATE TABLE "a ""queue" (n int) USING dyntable;
	SELECT dyntable.register_consumer('"a ""queue"', 'mailer');
	INSERT INTO "a ""queue" SELECT generate_series(1, 7);
	CREATE ROLE visitor LOGIN;
	GRANT SELECT ON accounts TO visitor});

my $text = status();
like($text, qr/^Database postgres on a primary/, 'the heading');
like($text, qr/^ public\.accounts +\| sorted +\| mounted +\| +2 \| +1000 \|/m, 'a table');
like($text, qr/^Busiest tablets.*^ public\.accounts +\| +1 \|/ms, 'tablets');
like($text, qr/^Cells\n.*backlog.*\n.*\n +0 \|.*\n +1 \|/m, 'cells and their backlog');
like($text, qr/^ public\."a ""queue" \| mailer +\| +7 \|/m, "a consumer's backlog");
unlike($text, qr/Last errors/, 'an empty section is left out');

my $report = decode_json(status('--json'));
is( fields($report->{tables}, qw(table_name kind tablet_count)),
	'public."a ""queue" ordered 1; public.accounts sorted 2',
	'tables in JSON');
is( $report->{tables}[1]{data_bytes},
	$node->safe_psql('postgres', "SELECT data_bytes FROM dyntable.tablet_status('accounts')"),
	'... with exact sizes');
is(fields($report->{tablets}, 'tablet_index'), '0; 0; 1', 'tablets in JSON');
is(fields($report->{cells}, 'cell'), '0; 1', 'cells in JSON');
is(fields($report->{consumers}, qw(consumer lag_rows)), 'mailer 7', 'consumers in JSON');

is(fields(decode_json(status(qw(--json -U visitor)))->{tables}, 'table_name'),
	'public.accounts', 'a role sees only the tables that it may');

my $lines = '';
my $watch = IPC::Run::start([qw(dyntable status --json --watch=1)],
	'>', \$lines, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
$watch->pump until $lines =~ /"lag_rows":7,.*\n/;
$node->safe_psql('postgres', 'INSERT INTO "a ""queue" VALUES (8)');
$watch->pump until $lines =~ /"lag_rows":8,.*\n/;
$watch->signal('INT');
$watch->finish;
is(decode_json((split /\n/, $lines)[-1])->{consumers}[0]{lag_rows},
	8, '--watch prints a fresh report on each line');
is($watch->full_result(0), 2, '... until it is interrupted');

my $standby = start_standby($node, 'standby');
$node->wait_for_catchup($standby);
like(status('-p', $standby->port), qr/on a standby.*public\.accounts/s, 'a standby');

$node->append_conf('postgresql.conf', "dyntable.fault_injection = 'flush_before_manifest:error'");
$node->reload;
$node->safe_psql(
	'postgres', q{
	ALTER FOREIGN TABLE accounts OPTIONS (dynamic_store_auto_flush_period '1 s');
	INSERT INTO accounts VALUES (0)});
$node->poll_query_until('postgres', 'SELECT count(last_error) > 0 FROM dyntable.tables')
  or die 'the flush did not fail';
like(status(), qr/^Last errors.*public\.accounts .*fault/ms, 'failing background work');

done_testing();
