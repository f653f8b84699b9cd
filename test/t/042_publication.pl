# A publication of all tables leaves dynamic tables out, and keeps working.
use strict;
use warnings;

use DynTest;
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical');
my $subscriber = init_node('subscriber');
$subscriber->start;

$_->safe_psql('postgres', 'CREATE TABLE heap (id int PRIMARY KEY)')
  for $publisher, $subscriber;
$publisher->safe_psql(
	'postgres', 'CREATE TABLE dyn (id int PRIMARY KEY, v int) USING dyntable;
	INSERT INTO dyn VALUES (1, 1);
	INSERT INTO heap VALUES (1)');

my (undef, undef, $warning) =
  $publisher->psql('postgres', 'CREATE PUBLICATION everything FOR ALL TABLES');
like($warning, qr/dynamic tables, such as "dyn", are not published/, 'a warning says so');

# The subscriber has neither the extension nor the dynamic table.
my $connection = $publisher->connstr('postgres') =~ s/'/''/gr;
$subscriber->safe_psql('postgres',
	"CREATE SUBSCRIPTION copy CONNECTION '$connection' PUBLICATION everything");
$subscriber->wait_for_subscription_sync($publisher, 'copy');

$publisher->safe_psql(
	'postgres', 'BEGIN;
	UPDATE dyn SET v = 2;
	DELETE FROM dyn;
	TRUNCATE dyn;
	INSERT INTO dyn VALUES (2, 2);
	ALTER TABLE dyn ALTER v TYPE text;
	INSERT INTO heap VALUES (2);
	COMMIT;
	VACUUM FULL dyn;
	TRUNCATE "dyn$storage";
	INSERT INTO heap VALUES (3)');
$publisher->wait_for_catchup('copy');
is($subscriber->safe_psql('postgres', 'SELECT array_agg(id ORDER BY id) FROM heap'),
	'{1,2,3}', 'heap rows arrive');

done_testing();
