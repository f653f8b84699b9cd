# A server without the library commits prepared transactions, so nothing gives them a timestamp.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

# A worker would settle them first.
my $primary = start_node('primary', conf => 'max_worker_processes = 0');
my $standby = start_standby($primary, 'standby');
my $queue = 'SELECT string_agg("$row_index" || v, \' \' ORDER BY "$row_index") FROM q';

sub restart_with
{
	my ($libraries) = @_;

	$primary->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$primary->restart;
	return;
}

create_twins($primary);
query(
	$primary, churn() . "
	CREATE TABLE q (v text, \"\$row_index\" bigint) USING dyntable;
	INSERT INTO q VALUES ('a'), ('b');
	BEGIN; UPDATE t SET v = 'one' WHERE k < 100; UPDATE h SET v = 'one' WHERE k < 100;
	INSERT INTO q VALUES ('c'); SELECT dyntable.trim('q', 0, 1); PREPARE TRANSACTION 'one';
	BEGIN; DELETE FROM t WHERE k > 200; DELETE FROM h WHERE k > 200; PREPARE TRANSACTION 'two';
	BEGIN; INSERT INTO t VALUES (0, 'no'); INSERT INTO q VALUES ('no'); PREPARE TRANSACTION 'three'");
my $old = digest($primary, 'h');
my $before = new_timestamp($primary);

restart_with('');
query($primary, "COMMIT PREPARED 'one'; COMMIT PREPARED 'two'; ROLLBACK PREPARED 'three'");
restart_with('dyntable_fdw');
replay($primary, $standby);
is(sqlstate($standby, "SELECT * FROM $_"), '40001', "a standby cannot place the commit in $_") for qw(t q);

my $new = digest($primary, 'h');
is_whole($primary, $new, 'a read on the primary finds both commits');
is(digest($primary, 't', $before), $old, 'after every timestamp that was read before');
is(query($primary, "SELECT count(DISTINCT commit_ts) FROM dyntable.changes(NULL::t, $before, dyntable.generate_timestamp())"),
	2, 'each with a timestamp of its own');
is(query($primary, "INSERT INTO q VALUES ('d'); $queue"), '1b 2c 3d', 'and the append and the trim');

replay($primary, $standby);
is(digest($standby, 't') . query($standby, $queue), "${new}1b 2c 3d", 'then the standby reads them too');

done_testing();
