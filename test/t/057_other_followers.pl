# Dynamic tables stop neither a standby without the library nor a logical subscriber.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $primary = start_node('primary', allows_streaming => 'logical');
my $standby = start_standby($primary, 'standby', conf => "shared_preload_libraries = ''");
my $subscriber = init_node('subscriber', conf => "shared_preload_libraries = ''");

create_twins($primary);
fill_twins($primary);
is(sqlstate($primary, 'CREATE PUBLICATION one FOR TABLE t'), '0A000', 'publishing t is refused');
my (undef, undef, $warning) = $primary->psql('postgres', 'CREATE PUBLICATION every FOR ALL TABLES');
like($warning, qr/dynamic tables, such as "t", are not published/, 'FOR ALL TABLES warns');

$subscriber->start;
query($subscriber, sprintf q{
	CREATE TABLE h (k int PRIMARY KEY, v text);
	CREATE SUBSCRIPTION follower CONNECTION '%s' PUBLICATION every},
	$primary->connstr . ' dbname=postgres');
$subscriber->wait_for_subscription_sync($primary, 'follower');
is(digest($subscriber, 'h'), digest($primary, 'h'), 'a subscription starts');

query(
	$primary, q{
	BEGIN; UPDATE t SET v = ''; DELETE FROM t; TRUNCATE t; INSERT INTO t VALUES (2); COMMIT;
	TRUNCATE "t$storage";
	TRUNCATE t, h;
	BEGIN; SAVEPOINT s; INSERT INTO t VALUES (-1); INSERT INTO h VALUES (-1); RELEASE s; COMMIT;
	ALTER TABLE t ALTER k TYPE bigint;
	SELECT dyntable.create_snapshot('t', 'local'), dyntable.drop_snapshot('t', 'local');
	VACUUM FULL t});
fill_twins($primary);
query($primary, churn());
my $expected = digest($primary, 'h');

$primary->wait_for_catchup($_) for $standby, 'follower';
is(digest($subscriber, 'h'), $expected, 'the subscriber gets the heap rows');
is(digest($standby, 'h'), $expected, 'so does a standby without the library');
my (undef, undef, $error) = $standby->psql('postgres', 'SELECT FROM t');
like($error, qr/must be loaded via shared_preload_libraries/, 'which says what t needs');

$standby->append_conf('postgresql.conf', "shared_preload_libraries = 'dyntable_fdw'");
$standby->restart;
$primary->wait_for_catchup($standby);
is_whole($standby, $expected, 'and has every row once it loads the library');

query($primary, 'CREATE DATABASE target');
query([ $primary, 'target' ],
	'CREATE EXTENSION dyntable_fdw; CREATE TABLE h (k int PRIMARY KEY, v text) USING dyntable');
is( sqlstate(
		[ $primary, 'target' ],
		sprintf q{CREATE SUBSCRIPTION writer CONNECTION '%s' PUBLICATION every
			WITH (create_slot = false)},
		$primary->connstr . ' dbname=postgres'),
	'42809',
	'a dynamic table cannot be the target of a subscription');

done_testing();
