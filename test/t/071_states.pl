# States and conversions, beside other sessions and through crashes, replay and dumps.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => "autovacuum = off\nallow_in_place_tablespaces = on");
my $standby = start_standby($primary, 'standby');
my $chunks_only = 'SET dyntable.enable_dynamic_store_read = off;';
my $in_memory = 'SELECT memory_bytes FROM dyntable.tables
	UNION SELECT memory_bytes FROM dyntable.indexes';

sub start_waiting
{
	my ($sql, $waiters) = @_;
	my $session = session($primary);

	$session->query_until(qr/sent/, "\\echo sent\n$sql;\n");
	$primary->poll_query_until('postgres',
		"SELECT count(*) = $waiters FROM pg_locks WHERE NOT granted")
	  or die "no wait in: $sql";
	return $session;
}

sub finish
{
	my ($session) = @_;
	my $output = $session->query('\echo :LAST_ERROR_SQLSTATE');

	$session->quit;
	return $output =~ s/^\s+//r;
}

create_twins($primary);
query($primary, 'CREATE INDEX ON t (v)');
fill_twins($primary);

query($primary, 'BEGIN;' . churn() . "PREPARE TRANSACTION 'writer';" . 'INSERT INTO t VALUES (-1);
	INSERT INTO h VALUES (-1)');
my $freezer = start_waiting("SELECT dyntable.freeze('t')", 1);
query($primary, "COMMIT PREPARED 'writer'");
is(finish($freezer), '00000', 'freezing waits for a prepared writer');
my $expected = digest($primary, 'h');
is(query($primary, $chunks_only . digest_sql('t')), $expected, 'whose rows are then in chunks');
is(query($primary, $in_memory), '0', 'neither the table nor its index has memory');

query($primary, "BEGIN; SELECT dyntable.unmount('t'); PREPARE TRANSACTION 'change'");
$primary->stop('immediate');
$primary->start;
query($primary, "ROLLBACK PREPARED 'change'");
is(sqlstate($primary, 'DELETE FROM t'), '55000', 'it is frozen after a crash');
is_whole($primary, $expected, 'and has its rows');

query($primary, "SELECT dyntable.unmount('t')");
replay($primary, $standby);
is(sqlstate($standby, 'TABLE t'), '55000', 'a standby has it unmounted');
is(sqlstate($standby, "SELECT dyntable.mount('t')"), '25006', 'cannot mount it');
is(query($standby, $chunks_only . digest_sql('t')), $expected, 'and reads its chunks');

my $dump = $primary->basedir . '/dump';
query($primary, 'CREATE DATABASE copy');
$standby->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'an unmounted table is dumped');
$primary->command_ok([ 'pg_restore', '-j2', '-d', 'copy', $dump ], 'restored');
$primary->command_ok([ 'pg_restore', '--clean', '-t', 't', '-t', 't$storage', '-d', 'copy', $dump ],
	'and restored over');
is(status([ $primary, 'copy' ], 'state, journal_bytes'), 'unmounted|0', 'unmounted and in chunks');
query([ $primary, 'copy' ], "SELECT dyntable.mount('t')");
is_whole([ $primary, 'copy' ], $expected, 'with every row');

# Runs pile up that a mounted table would merge.
query($primary, "CREATE TABLE u (k int PRIMARY KEY) USING dyntable WITH (state = frozen);
	SELECT set_config('search_path', '', false); SET check_function_bodies = off;"
	  . join('', map { qq{INSERT INTO public."u\$storage" VALUES ($_);} } 1 .. 8));
my $chunks = "SELECT count(*) FROM dyntable.chunks WHERE table_name = 'u'::regclass";
ok($primary->poll_query_until('postgres', "$chunks AND pending_xid IS NULL", '8'),
	'workers settle a frozen table, and merge nothing');
query($primary, "SELECT dyntable.unfreeze('u')");
ok($primary->poll_query_until('postgres', "SELECT ($chunks) < 8"), 'until it is unfrozen');

# A conversion waits for a writer, and those who wait for it find the new table.
query(
	$primary, "CREATE TABLESPACE elsewhere LOCATION ''; ALTER TABLE h SET TABLESPACE elsewhere;
	CREATE INDEX apart ON h (v) TABLESPACE elsewhere; CREATE VIEW window_on_h AS TABLE h");
my $writer = session($primary);
$writer->query('BEGIN; INSERT INTO h VALUES (-2)');
my $converter = start_waiting("SELECT FROM dyntable.make_dynamic('h')", 1);
my $by_name = start_waiting('INSERT INTO h VALUES (-3)', 2);
my $by_view = start_waiting('INSERT INTO window_on_h VALUES (-4)', 3);
$writer->query('COMMIT');
is(join(' ', map { finish($_) } $writer, $converter, $by_name, $by_view),
	'00000 00000 00000 00000', 'nobody fails');
query($primary, "SELECT dyntable.mount('t'); INSERT INTO t VALUES (-2), (-3), (-4)");
$expected = digest($primary, 't');

$primary->stop('immediate');
$primary->start;
replay($primary, $standby);
is(digest($_, 'window_on_h'), $expected, 'the converted table is whole on the ' . $_->name)
  for $primary, $standby;

my $placed = "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
	WHERE reltablespace = (SELECT oid FROM pg_tablespace WHERE spcname = 'elsewhere')
		AND relnamespace = 'public'::regnamespace";
is(query($primary, $placed), 'apart h$storage', 'in its tablespace');
query($primary, "SELECT FROM dyntable.make_static('h')");
is(query($primary, $placed), 'apart h h_pkey', 'also when static again');

done_testing();
