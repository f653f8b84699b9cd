# Drops return disk space, updates and deletes do not pile up, and a view names whatever
# holds old versions.
use strict;
use warnings;

use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

# OIDs that would be negative as signed numbers.
my $node = init_node('main', conf => 'dyntable.memory_limit = 16MB');
system_or_bail('pg_resetwal', '-o', 3_000_000_000, $node->data_dir);
$node->start;
query($node, 'CREATE EXTENSION dyntable_fdw; CREATE ROLE leaver; CREATE DATABASE doomed');

my $create = 'CREATE TABLE s.gone (k int PRIMARY KEY, v text) USING dyntable;';
my $fill = q{
	SET dyntable.write_buffer_size = '64kB';
	INSERT INTO s.gone SELECT g, md5(g::text) FROM generate_series(1, 3000) g;
	RESET dyntable.write_buffer_size;
	INSERT INTO s.gone VALUES (0, 'in the journal');
	SELECT pg_relation_filepath(oid), pg_relation_size(oid) FROM pg_class
	WHERE relname = 'gone$storage';};

# Name => what comes before the rows, and after them.
my %drops = (
	'DROP TABLE' => [ $create, 'DROP TABLE s.gone' ],
	'DROP FOREIGN TABLE' => [ $create, 'DROP FOREIGN TABLE s.gone' ],
	'DROP SCHEMA' => [ $create, 'DROP SCHEMA s CASCADE' ],
	'DROP OWNED' => [ "$create ALTER TABLE s.gone OWNER TO leaver;", 'DROP OWNED BY leaver' ],
	'DROP SERVER' => [
		'CREATE SERVER second FOREIGN DATA WRAPPER dyntable_fdw;
		CREATE FOREIGN TABLE s.gone (k int PRIMARY KEY, v text) SERVER second;',
		'DROP SERVER second CASCADE'
	],
	'DROP EXTENSION' => [ $create, 'DROP EXTENSION dyntable_fdw CASCADE; CREATE EXTENSION dyntable_fdw' ],
	'dropping a partitioned parent' => [
		'CREATE TABLE s.parent (k int, v text) PARTITION BY RANGE (k);
		CREATE TABLE s.gone PARTITION OF s.parent (PRIMARY KEY (k)) DEFAULT USING dyntable;',
		'DROP TABLE s.parent'
	],
	'dropping an inheritance parent' =>
	  [ "$create CREATE TABLE s.parent (); ALTER TABLE s.gone INHERIT s.parent;", 'DROP TABLE s.parent CASCADE' ],
	'a prepared DROP' => [ $create, "BEGIN; DROP TABLE s.gone; PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'" ],
	'ROLLBACK' => [ "BEGIN; $create", 'ROLLBACK' ],
	'ROLLBACK TO' => [ "BEGIN; SAVEPOINT s; $create", 'ROLLBACK TO s; COMMIT' ],
	'ROLLBACK PREPARED' => [ "BEGIN; $create", "PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'" ],
	'TRUNCATE' => [ $create, 'TRUNCATE s.gone' ],
	'VACUUM FULL' => [ $create, 'VACUUM FULL s.gone' ],
	'a rewrite' => [ $create, 'ALTER TABLE s.gone ALTER k TYPE bigint' ]);

# The file that the rows were in.  PostgreSQL empties it at once, and removes it later.
sub fill_and_drop
{
	my ($where, $before, $after) = @_;
	my ($path, $size) = split /\|/,
	  query($where, "DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; $before $fill $after");

	$size > 100_000 or die 'the table was not filled';
	return $node->data_dir . "/$path";
}

ok(!-s fill_and_drop($node, @{ $drops{$_} }), "$_ frees the file") for sort keys %drops;

my $path = fill_and_drop([ $node, 'doomed' ], "CREATE EXTENSION dyntable_fdw; $create", '');
query($node, 'DROP DATABASE doomed');
ok(!-e $path, 'DROP DATABASE frees the file');
is(query($node, "DROP SCHEMA s CASCADE; CREATE SCHEMA s; $create SELECT count(*) FROM s.gone"),
	0, 'a new table of the same name is empty');

# From here on, only the workers tidy up.
create_twins($node,
	"WITH (min_data_ttl = '0', compression = none, dynamic_store_auto_flush_period = '20 ms')");
query($node, churn(3000));
eventually($node, 'journal_bytes = 0', 'the rows are flushed');
my $live_bytes = status($node, 'data_bytes');
my $rounds = sub { join '', map { churn(3000) } 1 .. $_[0] };

for my $total (15, 30)
{
	query($node, $rounds->(15));
	eventually($node, "disk_bytes < 6 * $live_bytes", "the size is level after $total rounds of updates");
}
is_whole($node, digest($node, 'h'), 'and the last ones won');

my $holders = 'SELECT kind, name FROM dyntable.space_holders WHERE name ~ $$^holder$$';
my $holder = session($node);
my $held = digest($node, 'h');

$holder->query_safe('SET application_name = holder; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
query($node, $rounds->(8) . "SELECT dyntable.compact('t')");
is(status($node, "data_bytes > 6 * $live_bytes"), 't', 'a snapshot holds old versions');
is(query($node, "$holders AND xid_age >= 8"), 'snapshot|holder', 'the view names it');
is($holder->query_safe(digest_sql('t')), $held, 'it can read them');
$holder->query_safe('COMMIT');
eventually($node, "disk_bytes < 3 * $live_bytes", 'they go when it ends, though nobody writes');

$holder->query_safe("BEGIN; SELECT txid_current()");
is(query($node, $holders), 'transaction|holder', 'the view names a transaction');
$holder->query_safe("PREPARE TRANSACTION 'holder'");
is(query($node, $holders), 'prepared transaction|holder', 'a prepared one');
$holder->query_safe("COMMIT PREPARED 'holder'");

my $timestamp = new_timestamp($node);
$holder->query_safe("BEGIN; SET LOCAL dyntable.read_timestamp = $timestamp; SELECT count(*) FROM t");
is(query($node, "$holders AND read_timestamp = $timestamp"),
	'timestamp reader|holder', 'a reader of the past');
$holder->query_safe('COMMIT');
$holder->quit;
is(query($node, $holders), '', 'and none of them afterwards');

query($node, "SELECT pg_create_physical_replication_slot('holder')");
my $standby = start_standby($node, 'standby',
	conf => "primary_slot_name = holder\nhot_standby_feedback = on");
ok($node->poll_query_until('postgres', $holders, 'replication slot|holder'), 'it names a slot');
$standby->stop;
$node->poll_query_until('postgres', 'SELECT NOT active FROM pg_replication_slots')
  or die 'the slot stays active';
query($node, "SELECT pg_drop_replication_slot('holder')");

query($node, "ALTER TABLE t SET (min_data_ttl = '1 s'); DELETE FROM t WHERE k < 2999; DELETE FROM h WHERE k < 2999");
eventually($node, "disk_bytes < $live_bytes / 2", 'deleted rows go once their history has expired');
is_whole($node, digest($node, 'h'), 'and the others stay');

# A backend remembers the size of the file.
my $writer = session($node);
$writer->query_safe(churn(3000) . "SELECT dyntable.flush('t');" . digest_sql('t'));
query($node, 'DELETE FROM t; DELETE FROM h');
eventually($node, "disk_bytes < $live_bytes / 2", 'a file shrinks under an idle session');
$writer->query_safe(churn(3000, 'spilled'));
is_whole($node, digest($node, 'h'), 'which then makes it grow again');
$writer->quit;

# Trimming leaves a quarter of the file free.
query(
	$node, "DROP TABLE t;
	CREATE TABLE t (v text) USING dyntable WITH (compression = none, desired_chunk_size = '64kB');
	SET dyntable.write_buffer_size = '64kB';
	INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 2000);
	SELECT dyntable.flush('t')");
my ($disk_bytes, $data_bytes) = split /\|/, status($node, 'disk_bytes, data_bytes');
query($node, "SELECT dyntable.trim('t', 0, 500)");
eventually(
	$node, "data_bytes < 0.8 * $data_bytes
	AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'dyntable compactor')",
	'a worker frees trimmed chunks');
is(status($node, 'disk_bytes'), $disk_bytes, 'and leaves their room to an ordered table that is being written');

done_testing();
