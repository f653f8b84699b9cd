# ALTER EXTENSION ... UPDATE leads from every version to the present one, and on through a
# sample script, under tables that are in use.
use strict;
use warnings;

use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = init_node('main');
$node->start;

sub sql { return $node->safe_psql(@_); }

my $scripts = sql('postgres', "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'") . '/extension';
index($scripts, "$ENV{TMPDIR}/") == 0 or die "$scripts is not in the scratch installation";

is(sql('postgres', <<'SQL'), '', 'every version has a path to the present one');
SELECT name, source FROM pg_available_extensions, pg_extension_update_paths(name)
WHERE name LIKE 'dyntable%' AND target = default_version AND path IS NULL
SQL

my @versions = split /\n/,
  sql('postgres', "SELECT version FROM pg_available_extension_versions WHERE name = 'dyntable_fdw'");
my $present =
  sql('postgres', "SELECT default_version FROM pg_available_extensions WHERE name = 'dyntable_fdw'");

# What updates are likely to do.  as_of gets a new OID, which the library must not have kept.
my $sample = <<'SQL';
DROP FUNCTION dyntable.as_of(anyelement, text);
CREATE FUNCTION dyntable.as_of(t anyelement, ts text) RETURNS SETOF anyelement
	AS 'MODULE_PATHNAME', 'dyntable_as_of' LANGUAGE C STABLE PARALLEL RESTRICTED;
CREATE OR REPLACE FUNCTION dyntable.dyntable_fdw_handler() RETURNS fdw_handler
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
ALTER TABLE dyntable.balancer_groups ADD note text DEFAULT 'none';
CREATE TABLE dyntable.notes AS SELECT 'updated' AS note;
SQL
append_to_file("$scripts/dyntable_fdw--$present--sample.sql", $sample);
append_to_file("$scripts/dyntable_fdw--$present--broken.sql", "$sample SELECT 1 / 0;");

# These depend on the extension's objects, which an update therefore cannot drop.
my $tables = <<'SQL';
CREATE TABLE accounts (id int PRIMARY KEY, email text UNIQUE, tags text[]) USING dyntable;
CREATE INDEX ON accounts USING gin (tags);
INSERT INTO accounts VALUES (1, 'ann', '{a}');
SELECT dyntable.create_snapshot('accounts', 'first'), dyntable.flush('accounts');
UPDATE accounts SET email = 'bob';
CREATE TABLE outbox (topic text) USING dyntable;
SELECT dyntable.register_consumer('outbox', 'mailer'), dyntable.set_balancer_group('even', '1');
INSERT INTO outbox VALUES ('sent');
SQL

my $reads = <<'SQL';
SELECT email FROM accounts WHERE tags && '{a}';
SELECT email FROM dyntable.as_of(NULL::accounts, 'first');
SELECT topic FROM dyntable.pull_queue(NULL::outbox, 'mailer', 10);
SELECT name FROM dyntable.balancer_groups;
SELECT * FROM dyntable.verify('accounts');
SQL
my $answers = "bob\nann\nsent\neven";

# A view that has other columns than the library gives fails, unless it is empty.
my $views = <<'SQL';
SELECT format('SELECT FROM (SELECT count(v) FROM %s v) c WHERE count < 0', oid::regclass)
FROM pg_class WHERE relnamespace = 'dyntable'::regnamespace AND relkind = 'v' \gexec
SQL

my $database;
for my $version (@versions)
{
	$database = "from_$version";
	sql('postgres', qq{CREATE DATABASE "$database"});
	sql($database, "CREATE EXTENSION dyntable_fdw VERSION '$version'; $tables");
	is(sql($database, $reads), $answers, "tables of $version can be read before the update");
	sql($database, 'CREATE EXTENSION dyntable_wasm; ALTER EXTENSION dyntable_fdw UPDATE');
	is(sql($database, $reads . $views), $answers, "$version is updated");
}

my (undef, $output, $errors) =
  $node->psql($database, "ALTER EXTENSION dyntable_fdw UPDATE TO broken; $reads", on_error_stop => 0);
like($errors, qr/division by zero/, 'a script can fail');
is($output, $answers, 'which changes nothing');

is( sql($database, <<"SQL"), "$answers\n$answers\nsample\nheap", 'a session reads across an update');
$reads
SET default_table_access_method = dyntable;
ALTER EXTENSION dyntable_fdw UPDATE TO sample;
$reads $views
SELECT extversion FROM pg_extension WHERE extname = 'dyntable_fdw';
SELECT amname FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname = 'notes';
SQL

$node->stop('immediate');
$node->start;
is(sql($database, $reads), $answers, 'and so does one after a crash');

# Between the restart and the update, the library may have more to say than the script asks.
(undef, undef, $errors) = $node->psql($database, <<'SQL');
CREATE FUNCTION old_status(regclass) RETURNS TABLE (kind text, state text)
	AS 'dyntable_fdw', 'dyntable_tablet_status' LANGUAGE C STRICT;
SELECT * FROM old_status('accounts');
SQL
like($errors, qr/does not match its library.*HINT.*ALTER EXTENSION dyntable_fdw UPDATE/s,
	'an outdated function asks for the update');

done_testing();
