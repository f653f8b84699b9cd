# 1,000 tables in 10 databases, on PostgreSQL's and the extension's default settings.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my @databases = map { "db$_" } 1 .. 10;
my @tables = map { "t$_" } 1 .. 100;
my $node = PostgreSQL::Test::Cluster->new('main');

$node->init;
$node->append_conf(
	'postgresql.conf', q{
shared_preload_libraries = 'dyntable_fdw'
shared_buffers = 128MB
max_connections = 100
log_statement = none
});
$node->start;

query(
	[ $node, 'template1' ],
	join ';', 'CREATE EXTENSION dyntable_fdw', 'CREATE TABLE h (k int PRIMARY KEY, v text)',
	(map { "CREATE TABLE $_ (k int PRIMARY KEY, v text) USING dyntable" } @tables),
	'CREATE VIEW t AS ' . join ' UNION ALL ', map { "TABLE $_" } @tables);
query($node, "CREATE DATABASE $_ STRATEGY file_copy") for @databases;

# One transaction gives each table rows that no other has.
sub write_all
{
	my ($round) = @_;
	my $sql = join '', map {
		"WITH new AS (INSERT INTO h SELECT $round * 10000 + $_ * 10 + g, md5(current_database() || g)
			FROM generate_series(0, 9) g RETURNING *) INSERT INTO t$_ TABLE new;"
	} 1 .. @tables;

	query([ $node, $_ ], "BEGIN; $sql COMMIT") for @databases;
	return;
}

sub all_are_whole
{
	my ($rows, $name) = @_;
	my $sql = sprintf q{SELECT (%s) = (%s), (SELECT count(*) FROM t),
		(SELECT count(*) FROM dyntable.tables, dyntable.verify(table_name))},
	  digest_sql('t'), digest_sql('h');

	return is(join(' ', map { query([ $node, $_ ], $sql) } @databases),
		join(' ', ("t|$rows|0") x @databases), $name);
}

write_all(1);
all_are_whole(1000, 'all tables have rows in memory at once');
$node->stop('immediate');
$node->start;
all_are_whole(1000, 'and after a crash');

query([ $node, $_ ], join '', map { "ALTER TABLE $_ SET (dynamic_store_auto_flush_period = '1 ms');" } @tables)
  for @databases;
write_all(2);
ok( $node->poll_query_until(
		$_, 'SELECT count(*) = 100 FROM dyntable.tables WHERE journal_bytes = 0 AND last_error IS NULL'),
	"the workers flush all of $_")
  for @databases;
all_are_whole(2000, 'and lose nothing');
unlike(slurp_file($node->logfile), qr/ERROR|out of background worker slots/, 'the log has no complaint');

done_testing();
