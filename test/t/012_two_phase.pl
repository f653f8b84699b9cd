# A prepared transaction keeps its writes and row locks through anything, and takes its
# place in time at COMMIT PREPARED.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('two_phase', conf => 'dyntable.max_row_locks = 1024');

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

# The SQLSTATE of a statement that is rolled back, or "ok".
sub outcome
{
	my ($sql) = @_;
	my (undef, undef, $errors) = $node->psql('postgres',
		"\\set VERBOSITY sqlstate\nSET lock_timeout = '20ms'; BEGIN; $sql; ROLLBACK");

	return $errors =~ /ERROR: +(\w+)/ ? $1 : $errors || 'ok';
}

sub contents
{
	my ($table, $timestamp) = @_;
	return query(($timestamp ? "SET dyntable.read_timestamp = $timestamp;" : '')
		. "SELECT count(*), md5(string_agg(r::text, ',' ORDER BY k)) FROM $table r");
}

sub now
{
	return query('SELECT dyntable.generate_timestamp()');
}

sub crash
{
	$node->stop('immediate');
	$node->start;
	return;
}

# Prepares the same changes to two dynamic tables and a heap twin, with this many new rows.
sub prepare_changes
{
	my ($new_rows) = @_;
	my $changes = join '', map {
		qq{
		UPDATE $_ SET v = 'updated' WHERE k = 1;
		DELETE FROM $_ WHERE k = 2;
		UPDATE $_ SET k = -3 WHERE k = 3;
		SELECT FROM $_ WHERE k = 4 FOR UPDATE;
		SELECT FROM $_ WHERE k = 5 FOR SHARE;
		SELECT FROM $_ WHERE k = 6 FOR KEY SHARE;
		SAVEPOINT undone;
		UPDATE $_ SET v = 'undone' WHERE k = 7;
		ROLLBACK TO undone;
		SAVEPOINT kept;
		UPDATE $_ SET v = 'kept' WHERE k = 8;
		INSERT INTO $_ SELECT 100 + 2 * g, repeat('x', 100) FROM generate_series(0, $new_rows) g;}
	} qw(t other twin);

	query(
		qq{
		SET client_min_messages = warning;
		DROP FOREIGN TABLE IF EXISTS t, other;
		DROP TABLE IF EXISTS twin;
		CREATE FOREIGN TABLE t (k int PRIMARY KEY, v text) SERVER dyntable;
		CREATE FOREIGN TABLE other (k int PRIMARY KEY, v text) SERVER dyntable;
		CREATE TABLE twin (k int PRIMARY KEY, v text);
		INSERT INTO t SELECT g, 'old' FROM generate_series(1, 10) g;
		INSERT INTO other TABLE t;
		INSERT INTO twin TABLE t;
		SET dyntable.write_buffer_size = '64kB';
		BEGIN; $changes PREPARE TRANSACTION 'p'});
	return;
}

# Statements, and whether the prepared transaction makes them wait.
my @probes = (
	[ "UPDATE t SET v = 'x' WHERE k = 1", 1 ],
	[ 'SELECT FROM t WHERE k = 1 FOR KEY SHARE', 0 ],
	[ "INSERT INTO t VALUES (2, 'x') ON CONFLICT DO NOTHING", 1 ],
	[ 'SELECT FROM t WHERE k = 3 FOR KEY SHARE', 1 ],
	[ "INSERT INTO t VALUES (-3, 'x') ON CONFLICT DO NOTHING", 1 ],
	[ 'SELECT FROM t WHERE k = 4 FOR KEY SHARE', 1 ],
	[ 'SELECT FROM t WHERE k = 5 FOR SHARE', 0 ],
	[ "UPDATE t SET v = 'x' WHERE k = 5", 1 ],
	[ "UPDATE t SET v = 'x' WHERE k = 6", 0 ],
	[ 'DELETE FROM t WHERE k = 6', 1 ],
	[ 'DELETE FROM t WHERE k = 7', 0 ],
	[ 'DELETE FROM t WHERE k = 8', 1 ],
	[ "INSERT INTO t VALUES (102, 'x') ON CONFLICT (k) DO UPDATE SET v = excluded.v", 1 ],
	[ "INSERT INTO t VALUES (101, 'x')", 0 ],
	[ 'TRUNCATE t', 1 ]);

# The probes that would wait, in one connection.
sub waiting_probes
{
	my $script = join '',
	  map { "BEGIN; $_->[0] \\g /dev/null\n\\echo :SQLSTATE\nROLLBACK;\n" } @probes;
	my (undef, $output) =
	  $node->psql('postgres', "SET lock_timeout = '10ms';\n$script", on_error_stop => 0);

	return [ split /\n/, $output ];
}

my @events = (
	[ 'PREPARE' => sub { } ],
	[ 'a crash' => \&crash ],
	[ 'a flush' => sub { query("SELECT dyntable.flush('t')") } ],
	[ 'a compaction' => sub { query("SELECT dyntable.compact('t'); VACUUM FREEZE") } ],
	[ 'a restart' => sub { $node->restart } ]);

for my $case ([ 'small', 5 ], [ 'spilled', 5000 ])
{
	my ($size, $new_rows) = @$case;

	for my $ending (qw(COMMIT ROLLBACK))
	{
		subtest "$ending PREPARED of a $size transaction" => sub {
			prepare_changes($new_rows);
			my $old = contents('twin');

			for my $event (@events)
			{
				my ($name, $happen) = @$event;

				$happen->();
				is(contents('t'), $old, "the writes are invisible after $name");
				is_deeply(
					waiting_probes(),
					[ map { $_->[1] ? '55P03' : '00000' } @probes ],
					"the locks are held after $name");
			}

			my $before = now();
			is(contents('t', $before), $old, 'a read by timestamp does not wait for it');
			query("$ending PREPARED 'p'");
			my $after = now();
			my $new = contents('twin');
			is($new ne $old, $ending eq 'COMMIT', 'the twin shows the ending');
			is(outcome('DELETE FROM t'), 'ok', 'the locks are released');

			for my $event ([ $ending => sub { } ], @events[ 1, 3 ])
			{
				my ($name, $happen) = @$event;

				$happen->();
				is(contents('t'), $new, "the present is right after $name");
				is(contents('t', $before), $old, "the time before it is right after $name");
				is(contents('t', $after), $new, "the time after it is right after $name");
			}
			is(query("SELECT * FROM dyntable.verify('t')"), '', 'verify finds nothing');
		};
	}
}

subtest 'a transaction that only locks' => sub {
	query("BEGIN; SELECT FROM t WHERE k = 9 FOR UPDATE; PREPARE TRANSACTION 'p'");
	crash();
	is(outcome('DELETE FROM t WHERE k = 9'), '55P03', 'the lock survives a crash');
	query("COMMIT PREPARED 'p'");
	is(outcome('DELETE FROM t WHERE k = 9'), 'ok', 'the commit releases it');
};

subtest 'COMMIT PREPARED before the table is first used after a crash' => sub {
	prepare_changes(5);
	my ($old, $before) = (contents('twin'), now());

	crash();
	query("COMMIT PREPARED 'p'");
	is(contents('t'), contents('twin'), 'the writes are there');
	is(contents('t', $before), $old, 'but not in the past');
	is(contents('t', now()), contents('twin'), 'and have a timestamp');
};

subtest 'a COMMIT PREPARED that fails does not fix the time' => sub {
	prepare_changes(5);
	my $old = contents('twin');

	# One of the two tables gets a timestamp.
	my (undef, undef, $errors) = $node->psql('postgres',
		"SET dyntable.fault_injection = 'commit_before_stamp:error:1'; COMMIT PREPARED 'p'");
	like($errors, qr/fault injected/, 'the first attempt fails');
	my $between = now();
	my $unseen = sub {
		is(contents($_, $between), $old, "$_ is unchanged at that time, $_[0]") for qw(t other);
	};

	$unseen->('while still prepared');
	query("COMMIT PREPARED 'p'");
	$unseen->('once another attempt succeeds');
	crash();
	$unseen->('after a crash');
	is(contents($_, now()), contents('twin'), "a later read of $_ sees the writes") for qw(t other);
};

subtest 'a table made in the prepared transaction' => sub {
	query(
		q{BEGIN;
		CREATE FOREIGN TABLE fresh (k int PRIMARY KEY) SERVER dyntable;
		INSERT INTO fresh VALUES (1), (2);
		TRUNCATE t;
		INSERT INTO t VALUES (42, 'only');
		PREPARE TRANSACTION 'p'});
	crash();
	query("COMMIT PREPARED 'p'");
	is(query('SELECT sum(k) FROM fresh'), '3', 'the new table has its rows');
	is(query('TABLE t'), '42|only', 'the truncated one has only the new row');
};

subtest 'a shared lock on a computed key' => sub {
	query(
		q{CREATE FOREIGN TABLE hashed (k int, v int, h int8 GENERATED ALWAYS AS (k % 3) STORED)
			SERVER dyntable OPTIONS (key 'h, k');
		INSERT INTO hashed VALUES (1, 1);
		BEGIN; SELECT FROM hashed FOR KEY SHARE; PREPARE TRANSACTION 'p'});
	my $upsert = 'INSERT INTO hashed AS t VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET';
	is(outcome("SET lock_timeout = '10s'; $upsert v = t.v + 1"), 'ok', 'lets an upsert pass');
	is(outcome("$upsert k = 2"), '55P03', 'unless it changes the key');
	query("ROLLBACK PREPARED 'p'");
};

subtest 'committed by a server without the library' => sub {
	query(
		q{CREATE TABLE covered (k int PRIMARY KEY, a int, b int) USING dyntable;
		CREATE INDEX by_a ON covered (a) INCLUDE (b);
		INSERT INTO covered VALUES (1, 1, 1);
		BEGIN; UPDATE covered SET b = 2; PREPARE TRANSACTION 'p'});
	$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
	$node->restart;
	query("COMMIT PREPARED 'p'");

	# With no worker, the next writer is the first to meet its chunks.
	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = dyntable_fdw\nmax_worker_processes = 0");
	$node->restart;
	is(query('UPDATE covered SET b = b + 1 WHERE k = 1 RETURNING b'), '3', 'its write counts');
	is(query('SET dyntable.force_index = by_a; SELECT b FROM covered WHERE a = 1'),
		'3', 'and comes before the next in an index too');
};

done_testing();
