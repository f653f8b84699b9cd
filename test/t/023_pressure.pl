# What workers leave of a mass delete, and what goes on without them.
use strict;
use warnings;

use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $node = start_node('main',
	conf => "autovacuum = off\nlog_statement = none\ndyntable.memory_limit = 16MB\ndyntable.cells = 1");

query(
	$node, q{
	CREATE TABLE t (k int PRIMARY KEY, v text) USING dyntable
		WITH (min_data_ttl = 0, max_obsolete_timestamp_ratio = 1, compression = none);
	INSERT INTO t SELECT g, repeat('x', 200) FROM generate_series(1, 20000) g;
	SELECT dyntable.compact('t')});
my $oldest = query($node, 'SELECT chunk_id FROM dyntable.chunks');
query($node, join '',
	map { "DELETE FROM t WHERE k BETWEEN 301 AND 700 AND k % 4 = $_; SELECT dyntable.flush('t');" } 0 .. 3);
eventually($node, 'overlapping_store_count = 2', 'a worker merges the small runs');
is(query($node, "SELECT min(chunk_id) = $oldest, sum(tombstone_count), (SELECT count(*) FROM t) FROM dyntable.chunks"),
	't|400|19600', 'and keeps their tombstones, since it leaves the oldest chunk out');

query(
	$node, q{
	ALTER TABLE t RESET (max_obsolete_timestamp_ratio), SET (dynamic_store_auto_flush_period = '10 ms');
	DELETE FROM t WHERE k < 20000});
eventually($node, 'journal_bytes = 0 AND data_bytes < 8192', 'a mass delete leaves no tombstones');
my ($blocks) = query($node, 'EXPLAIN (ANALYZE, BUFFERS, FORMAT json) SELECT * FROM t ORDER BY k LIMIT 1')
  =~ /"Chunk Blocks Read": (\d+)/;
like($blocks, qr/^[1-4]$/, 'and the first row is a few blocks away');

# pg_upgrade starts servers in this way.
query($node, "ALTER TABLE t SET (dynamic_store_auto_flush_period = '1 h'); INSERT INTO t VALUES (1)");
$node->stop;
system_or_bail(qw(pg_ctl start -o -b -D), $node->data_dir, '-l', $node->logfile);
my $workers = query($node, "SELECT FROM t; SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'dyntable'");
system_or_bail(qw(pg_ctl stop -D), $node->data_dir);
is($workers, 0, 'no worker runs during an upgrade');

# Memory runs out while a commit's rows enter their store, which is then sealed but not flushed.
$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->start;
query(
	$node, q{
	DROP TABLE t;
	CREATE TABLE t (v text) USING dyntable;
	CREATE TABLE hog (k serial PRIMARY KEY, v text) USING dyntable;
	SELECT dyntable.register_consumer('t', 'c');
	INSERT INTO t VALUES ('first')});
my $writer = pause_in($node, 'commit_before_timestamp',
	"INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 750)");
query(
	$node, q{
	SET dyntable.fault_injection = '';
	DO $$ BEGIN
		WHILE (SELECT sum(memory_bytes) FROM dyntable.tables) < 15.35 * 2^20 LOOP
			INSERT INTO hog (v) SELECT repeat('x', 1000) FROM generate_series(1, 20);
			COMMIT;
		END LOOP;
	END $$});
resume($node, $writer);
my $bytes = status($node, 'memory_bytes');
ok($bytes > 300_000 && $bytes < 750_000, 'only part of a commit fits in memory') or diag $bytes;
is(sqlstate($node, "SET dyntable.fault_injection = 'flush_after_rotate:error'; SELECT dyntable.flush('t')"),
	'58030', 'its flush fails');
is(query($node, "DROP TABLE hog; SELECT count(*) FROM dyntable.consume(NULL::t, 'c', 9999)"),
	751, 'a consumer gets its rows all the same, once');

done_testing();
