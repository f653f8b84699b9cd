# Copying a database, or moving it or a table, keeps the rows, on a standby too.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', conf => 'allow_in_place_tablespaces = on');
my $standby = start_standby($primary, 'standby');

sub is_whole_on_both
{
	my ($database, $expected, $name) = @_;

	$expected //= digest([ $primary, $database ], 'h');
	replay($primary, $standby);
	is_whole([ $_, $database ], $expected, "$name: " . $_->name) for $primary, $standby;
	return;
}

sub tablespace_of
{
	my ($where) = @_;
	return query(
		$where, q{
		SELECT coalesce(max(spcname), 'pg_default') FROM pg_tablespace
		WHERE pg_relation_filepath('"t$storage"') LIKE 'pg_tblspc/' || oid || '/%'});
}

my $source = [ $primary, 'source' ];
query($primary, 'CREATE DATABASE source');
query($source, 'CREATE EXTENSION dyntable_fdw');
create_twins($source);
fill_twins($source);
my $original = digest($source, 'h');
my $timestamp = new_timestamp($source);
is_whole_on_both('source', $original, 'the template');

for my $strategy (qw(wal_log file_copy))
{
	my $copy = [ $primary, $strategy ];

	query($primary, "CREATE DATABASE $strategy TEMPLATE source STRATEGY $strategy");
	is_whole_on_both($strategy, $original, "a copy by $strategy");
	fill_twins($copy);
	is_whole_on_both($strategy, undef, 'it takes writes');
	is(digest($copy, 't', $timestamp), $original, 'and has the history');
}
is_whole_on_both('source', $original, 'writes to the copies leave the template alone');

query($primary, "CREATE TABLESPACE $_ LOCATION ''") for qw(near far);
query($primary, 'ALTER DATABASE source SET TABLESPACE far');
is(tablespace_of($source), 'far', 'a table moves with its database');
is_whole_on_both('source', $original, 'with its rows');
fill_twins($source);
is_whole_on_both('source', undef, 'and takes writes');

query(
	$primary, q{
	CREATE ROLE app;
	GRANT USAGE ON FOREIGN SERVER dyntable TO app;
	GRANT CREATE ON SCHEMA public TO app;
	GRANT CREATE ON TABLESPACE near TO app;
	SET ROLE app;
	SET default_tablespace = near;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY) SERVER dyntable});
is(tablespace_of($primary), 'near', 'default_tablespace places a table');
is(sqlstate($primary, "SET ROLE app; $_"), '42501', "a tablespace takes a privilege: $_")
  for 'ALTER TABLE t SET TABLESPACE far',
  'CREATE TABLE u (k int PRIMARY KEY) USING dyntable TABLESPACE far';
query($primary, 'SET ROLE app; ALTER FOREIGN TABLE t SET TABLESPACE pg_default');
is(tablespace_of($primary), 'pg_default', 'its owner can move it');
query($primary, 'DROP TABLE t');

create_twins($primary, 'TABLESPACE near');
fill_twins($primary);
query($primary, 'VACUUM FULL t; TRUNCATE t, h; ALTER TABLE t ALTER k TYPE bigint');
is(tablespace_of($primary), 'near', 'TABLESPACE places a table, and rewrites leave it there');
is(sqlstate($primary, 'DROP TABLESPACE near'), '55000', 'the tablespace cannot be dropped');
fill_twins($primary);

my $move = 'BEGIN;' . churn() . 'ALTER TABLE t SET TABLESPACE far;' . churn();
$original = digest($primary, 'h');
$timestamp = new_timestamp($primary);
query($primary, "$move ROLLBACK");
is_whole_on_both('postgres', $original, 'a move that rolls back');
query($primary, "$move COMMIT");
is(tablespace_of($primary), 'far', 'a move between writes');
is_whole_on_both('postgres', undef, 'keeps them');
is(digest($standby, 't', $timestamp), $original, 'and the history');

query($primary, 'ALTER TABLE ALL IN TABLESPACE far SET TABLESPACE near;' . churn());
is(tablespace_of($primary), 'near', 'ALL IN TABLESPACE moves it too');

my %digests = map { $_ => digest([ $primary, $_ ], 'h') } qw(postgres source wal_log file_copy);
$primary->stop('immediate');
$primary->start;
is_whole([ $primary, $_ ], $digests{$_}, "$_ after a crash") for sort keys %digests;

# The standby runs no hook when a database goes, and keeps what it had in memory.
my $reuse = 'CREATE DATABASE reborn TEMPLATE source OID 100000';
query($primary, $reuse);
query([ $primary, 'reborn' ], churn() . "SELECT FROM dyntable.flush('t');" . churn());
is_whole_on_both('reborn', undef, 'a copy with a chosen OID');
query($primary, "DROP DATABASE reborn; $reuse");
is_whole_on_both('reborn', $digests{source}, 'another with the same OID');
query([ $primary, 'reborn' ], churn() . "SELECT FROM dyntable.flush('t')");
is_whole_on_both('reborn', undef, 'whose next chunk has the id of one in the cache');

my $session = session([ $standby, 'reborn' ]);
$session->query_safe(digest_sql('t'));
query([ $primary, 'reborn' ], 'ALTER DATABASE reborn CONNECTION LIMIT 20;' . churn());
is_whole_on_both('reborn', undef, 'ALTER DATABASE');
is($session->query_safe(digest_sql('t')), digest([ $primary, 'reborn' ], 'h'),
	'does not disturb an older session');
$session->quit;

done_testing();
