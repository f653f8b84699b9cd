# Our waits have names in pg_stat_activity, from PostgreSQL 17 on.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('main');
my $has_names = query($node, 'SHOW server_version_num') >= 170000;

sub waits_for
{
	my ($who, $type, $event) = @_;

	$event = 'Extension' if $type eq 'Extension' && !$has_names;
	return ok(
		$node->poll_query_until(
			'postgres', "SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE $who AND wait_event_type = '$type' AND wait_event = '$event')"),
		"$who: $type $event");
}

sub start
{
	my ($name, $sql) = @_;
	my $session = session($node);

	$session->query_until(qr/sent/, "SET application_name = $name;\n\\echo sent\n$sql;\n");
	return $session;
}

create_twins($node);
waits_for("backend_type = 'dyntable launcher'", 'Extension', 'DyntableLauncherMain');

my $writer = pause_in($node, 'commit_after_publish', 'SET application_name = writer;' . churn());
waits_for("application_name = 'writer'", 'Extension', 'DyntableFault');

my $timestamp = new_timestamp($node);
my $reader = start('reader', "SET dyntable.read_timestamp = $timestamp; SELECT FROM t LIMIT 1");
waits_for("application_name = 'reader'", 'Extension', 'DyntableCommit');

my $rival = start('rival', "INSERT INTO t VALUES (100) ON CONFLICT DO NOTHING");
waits_for("application_name = 'rival'", 'Lock', 'transactionid');

resume($node, $writer);
$_->quit for $reader, $rival;

done_testing();
