# pg_dump and pg_dumpall keep dynamic tables whole, with no special switch.
use strict;
use warnings;

use DynCopyFixture;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('source');
my $folder = PostgreSQL::Test::Utils::tempdir;
my $count = 0;

create_fixture($node, 'postgres');
my $expected = describe_tables($node, 'postgres');
like($expected, qr/^accounts f keeper .*\|268\|/m, 'the fixture has rows');
is( $node->safe_psql('postgres',
		"SELECT string_agg(DISTINCT format, ' '), bool_or(dictionary_id > 0) FROM dyntable.chunks"),
	'columns dictionary hunks rows|t', 'in every format');

local $ENV{PGHOST} = $node->host;
local $ENV{PGPORT} = $node->port;

sub dump_to_file
{
	my (@switches) = @_;
	my $file = "$folder/dump" . ++$count;

	system_or_bail('pg_dump', '--no-sync', '-f', $file, @switches, 'postgres');
	return $file;
}

sub new_database
{
	my ($setup) = @_;
	my $name = 'restored' . ++$count;

	$node->safe_psql('postgres', "CREATE DATABASE $name");
	$node->safe_psql($name, $setup) if defined $setup;
	return $name;
}

sub run_script
{
	my ($database, $file) = @_;

	system_or_bail(qw(psql -Xq -v ON_ERROR_STOP=1 -d), $database, '-f', $file);
	return;
}

sub restore_archive
{
	my ($database, $file, @switches) = @_;

	system_or_bail('pg_restore', '--exit-on-error', @switches, '-d', $database, $file);
	return;
}

my $standby = start_standby($node, 'standby');
my $copy = new_database();
run_script($copy, dump_to_file('-p', $standby->port));
is(describe_tables($node, $copy), $expected, 'a dump from a standby');
$standby->stop;

for my $switches (
	[], ['--inserts'],
	[ '--column-inserts', '--rows-per-insert=50' ],
	['--include-foreign-data=dyntable'],
	[ '--include-foreign-data=*', '--inserts' ],
	[ '--no-table-access-method', '--no-tablespaces' ],
	[ '--quote-all-identifiers', '--load-via-partition-root' ])
{
	my $database = new_database();

	run_script($database, dump_to_file(@$switches));
	is(describe_tables($node, $database), $expected, "plain script with (@$switches)");
}

my $custom = dump_to_file('-Fc');
for my $case (
	[ 'custom format', $custom ],
	[ 'one transaction', $custom, '--single-transaction' ],
	[ 'tar format', dump_to_file('-Ft') ],
	[ 'parallel dump and restore', dump_to_file('-Fd', '-j3'), '-j4' ])
{
	my ($name, @arguments) = @$case;
	my $database = new_database();

	restore_archive($database, @arguments);
	is(describe_tables($node, $database), $expected, $name);
}

# Over a database that has the tables already.
my $database = new_database();
restore_archive($database, $custom);
$node->safe_psql($database, 'INSERT INTO app.accounts (balance) VALUES (5)');
command_fails_like(
	[ 'pg_restore', '-j2', '-t', 'audit', '-t', 'accounts$storage', '-d', $database, $custom ],
	qr/already exists/,
	'a restore without --clean fails');
is($node->safe_psql($database, 'SELECT count(*) FROM app.accounts'),
	269, 'and empties nothing');
restore_archive($database, $custom, '--clean');
is(describe_tables($node, $database), $expected, '--clean');

$node->safe_psql($database, 'DELETE FROM app.accounts WHERE id > 100');
run_script($database,
	dump_to_file(qw(--data-only --inserts --on-conflict-do-nothing -t app.accounts)));
is(describe_tables($node, $database), $expected, '--on-conflict-do-nothing');

# The triggers exist before the rows arrive.
$database = new_database();
run_script($database, dump_to_file('--schema-only'));
is($node->safe_psql($database, 'SELECT count(*) FROM app.accounts'), 0, '--schema-only');
for my $switches (['--data-only'], [ '--data-only', '--disable-triggers' ])
{
	$node->safe_psql($database, q{
		SELECT format('TRUNCATE %s', oid::regclass) FROM pg_class
		WHERE relnamespace = 'app'::regnamespace AND relkind IN ('f', 'p') \gexec});
	run_script($database, dump_to_file(@$switches));
	$node->safe_psql($database, 'REFRESH MATERIALIZED VIEW app.total');
	is(describe_tables($node, $database), $expected, "@$switches");
}

$database = new_database('CREATE EXTENSION dyntable_fdw');
run_script($database, dump_to_file('-n', 'app'));
is(describe_tables($node, $database), $expected, '-n');

# Switches that name a table also name its storage relation.
my $bare = 'CREATE EXTENSION dyntable_fdw; CREATE SCHEMA app';
$database = new_database($bare);
run_script($database, dump_to_file('-t', 'app.audit'));
is( describe_tables($node, $database, 'audit'),
	describe_tables($node, 'postgres', 'audit'),
	'-t carries the rows');
my $queue = dump_to_file('-Fc', '--role=reader', '-t', 'app.inbox');
restore_archive($database, $queue);
is( describe_tables($node, $database, 'inbox'),
	describe_tables($node, 'postgres', 'inbox'),
	'and the places and users of a queue');
command_fails_like(
	[ 'pg_restore', '--data-only', '-d', $database, $queue ],
	qr/cannot restore queue "inbox", which has rows/,
	'a queue is not restored over its rows');
unlike(slurp_file(dump_to_file('-T', 'app.moods')), qr/moods/, '-T omits the storage');

my $script = slurp_file(dump_to_file('--exclude-table-data=app.moods'));
like($script, qr/CREATE FOREIGN TABLE app.moods/, '--exclude-table-data keeps the table');
unlike($script, qr/COPY app."moods/, 'and omits its rows');

like(slurp_file(dump_to_file(qw(--role=reader --data-only -t app.accounts))),
	qr/^1\t-7.50\t/m, 'SELECT on a table is enough to dump it');
command_fails_like(
	[qw(pg_dump --role=reader -t app.moods postgres)],
	qr/permission denied/,
	'a column grant is not');

# Another cluster, with a tablespace.
my $target = init_node('target', conf => 'allow_in_place_tablespaces = on');
$target->start;
$node->safe_psql('postgres', "DROP DATABASE $_")
  for split /\n/,
  $node->safe_psql('postgres', "SELECT datname FROM pg_database WHERE datname LIKE 'restored%'");
$node->safe_psql(
	'postgres', "SET allow_in_place_tablespaces = on;
	CREATE TABLESPACE elsewhere LOCATION '';
	GRANT CREATE ON TABLESPACE elsewhere TO keeper;
	ALTER TABLE app.audit SET TABLESPACE elsewhere");
system_or_bail('pg_dumpall', '--no-sync', '-f', "$folder/all");

# The target has the bootstrap role, and before version 16 the location is dumped as a path.
my $all = slurp_file("$folder/all");
$all =~ s/^CREATE ROLE "?\Q@{[ $node->safe_psql('postgres', 'SELECT user') ]}\E"?;$//m;
$all =~ s/(CREATE TABLESPACE .* LOCATION) '.*'/$1 ''/;
$target->safe_psql('postgres', $all);
is(describe_tables($target, 'postgres'), $expected, 'pg_dumpall');
is( $target->safe_psql(
		'postgres', "SELECT tablename FROM pg_tables WHERE tablespace = 'elsewhere'"),
	'audit$storage',
	'the tablespace comes back');
is( $target->safe_psql(
		'postgres', 'INSERT INTO app.accounts (balance) VALUES (1) RETURNING id, added'),
	'312|new',
	'the identity continues');

done_testing();
