# The client library, through test/client/driver.c and as a role without privileges.
use strict;
use warnings;

use DynTest;
use File::Basename qw(dirname);
use IPC::Open3;
use List::Util qw(first uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $latest = '9223372036854775807';
my $folder = PostgreSQL::Test::Utils::tempdir;
my $log = "$PostgreSQL::Test::Utils::log_path/122_client_library_driver.log";
my $where = q{SELECT current_setting('port')};

sub output_of
{
	my (@command) = @_;
	my $output;

	IPC::Run::run(\@command, '>', \$output) or die "@command failed";
	chomp $output;
	return $output;
}

# We are installed in an image of the server's installation, and libpq is not.
my ($bindir, $libdir, $includedir) = split /\n/, output_of(qw(pg_config --bindir --libdir --includedir));
my $image = (first { -x "$_/postgres" } split /:/, $ENV{PATH}) =~ s/\Q$bindir\E$//r;
my @libpq = ("-I$includedir", "-L$libdir", "-Wl,-rpath,$image$libdir:$libdir", '-lpq');
my @installed = do {
	local $ENV{PKG_CONFIG_PATH} = "$image$libdir/pkgconfig:$libdir/pkgconfig";
	local $ENV{PKG_CONFIG_SYSROOT_DIR} = $image;
	split ' ', output_of(qw(pkg-config --cflags --libs dyntable));
};

# Sanitizers see more, and allocations can be made to fail, if the library is compiled in.
system_or_bail(
	qw(cc -g -pthread -D_GNU_SOURCE -I. -fno-sanitize-recover=all),
	'-fsanitize=' . ($ENV{CLIENT_SANITIZERS} // 'address,undefined'),
	'-Wl,--wrap=malloc,--wrap=calloc,--wrap=strdup',
	'-o', "$folder/driver", 'test/client/driver.c', glob('src/client/lib/*.c'), @installed, @libpq);

open my $log_file, '>>', $log or die "could not open $log: $!";
my $driver = open3(my $commands, my $answers, '>&' . fileno $log_file, "$folder/driver");

sub post
{
	my (@fields) = @_;
	print {$commands} join("\t", map { $_ // '\N' } @fields), "\n";
	return;
}

sub collect
{
	my $line = <$answers> // die 'the driver died: ' . slurp_file($log);
	my %reply;

	chomp $line;
	@reply{qw(outcome sqlstate timestamp rows message)} = split /\t/, $line, -1;
	return \%reply;
}

sub call
{
	my (@fields) = @_;
	post(@fields);
	return collect();
}

sub must
{
	my (@fields) = @_;
	my $reply = call(@fields);

	die "@fields: $reply->{outcome}: $reply->{message}" unless $reply->{outcome} eq 'ok';
	return $reply;
}

# fails(REPLY, 'OUTCOME [SQLSTATE]', MESSAGE_PATTERN, NAME)
sub fails
{
	my ($reply, $outcome, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(join(' ', grep { length } @$reply{qw(outcome sqlstate)}) . ": $reply->{message}",
		qr/^$outcome: .*$pattern/, $name);
}

sub await
{
	my ($what, $condition) = @_;
	DynNode::eventually($condition) or die "timed out waiting for $what";
	return;
}

# One column of the status, for each server.
sub status
{
	my ($name) = @_;
	my %columns = (state => 1, in_flight => 2, idle => 3, requests => 4);

	return map { (split /,/)[ $columns{$name} ] } grep { /:\d+,/ } split /;/, must('status')->{rows};
}

sub await_states
{
	my ($states) = @_;
	await($states, sub { join(' ', status('state')) eq $states });
	return;
}

sub conninfo
{
	my ($node) = @_;
	return $node->connstr('postgres') . ' user=app';
}

# A new client, once its servers are in these states.
sub renew
{
	my ($states, @servers) = @_;

	must('renew');
	must(qw(set probe_interval 100));
	must(qw(set max_backoff 100));
	must(qw(set probe_timeout 60000));
	must(qw(set replay_wait 2000));
	must('servers', map { ref ? conninfo($_) : $_ } @servers);
	await_states($states);
	return;
}

sub ports
{
	my (@nodes) = @_;
	return join ' ', sort map { $_->port } @nodes;
}

# The ports that answer 60 reads.
sub readers
{
	my ($timestamp, $sql) = @_;
	return join ' ', sort(uniq(map { must('read', 0, $timestamp // 0, $sql // $where)->{rows} } 1 .. 60));
}

sub replace_file
{
	my ($path, @lines) = @_;
	append_to_file("$path.new", join '', map { "$_\n" } @lines);
	rename "$path.new", $path or die "could not rename $path.new: $!";
	return;
}

# Only a transaction that asks for it waits for the standby "nobody".
my $primary = start_node('primary',
	conf => "synchronous_standby_names = nobody\nsynchronous_commit = local\nautovacuum = off");

sub query
{
	my ($sql) = @_;
	return $primary->safe_psql('postgres', $sql);
}

query(q{
	CREATE ROLE app LOGIN;
	GRANT CREATE ON SCHEMA public TO app;
	GRANT USAGE ON FOREIGN SERVER dyntable TO app;
	SET ROLE app;
	CREATE TABLE visits (page text PRIMARY KEY, n bigint) USING dyntable;
	CREATE TABLE load (id int PRIMARY KEY, n bigint) USING dyntable;
	INSERT INTO load SELECT generate_series(0, 5), 0;
	CREATE TABLE deferred (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
	CREATE SEQUENCE attempts;
	CREATE FUNCTION conflict() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
		IF pg_is_in_recovery() THEN RAISE serialization_failure; END IF;
		RETURN true; END $$;
	RESET ROLE;
	CREATE TABLE secret (id int)});
my ($first, $second) = map { start_standby($primary, $_, conf => 'hot_standby_feedback = on') } qw(first second);
my @all = ($primary, $first, $second);
my $healthy = 'primary standby standby';
my $visit = 'INSERT INTO visits VALUES ($1, 1) ON CONFLICT (page) DO UPDATE SET n = visits.n + 1';

sub visits
{
	my ($page) = @_;
	return must('read', 0, $latest, 'SELECT coalesce(sum(n), 0) FROM visits WHERE page = $1', $page)->{rows};
}

# Runs the load, with some rounds of it after each step.
sub under_load
{
	my (@steps) = @_;
	my $rounds = sub { (split /,/, must(qw(load count))->{rows})[0] };

	must(qw(load start));
	for my $step (sub { }, @steps)
	{
		$step->();
		my $goal = $rounds->() + 12;
		await('the load', sub { $rounds->() >= $goal });
	}
	is(must(qw(load stop))->{rows}, query('SELECT sum(n) FROM load') . ',0',
		'under load, each write is applied once and is read back');
	return;
}

subtest 'what is installed' => sub {
	my $library = "$image$libdir/libdyntable.so";
	my $gcov_symbol = 'mangle_path';

	like(output_of('readelf', '-d', $library), qr/soname: \[libdyntable\.so\.1\]/, 'the soname');
	is_deeply(
		[ sort(output_of(qw(nm -D --defined-only), $library) =~ / [A-Z] (?!_|$gcov_symbol\b)(\w+)/g) ],
		[ sort(slurp_file("$image$includedir/dyntable.h") =~ /^DYN_API .*?(\w+)\(/mg) ],
		'it exports what the header declares');
	system_or_bail(qw(cc -std=c99 -pedantic -Wall -Wextra -Werror -o),
		"$folder/visits", 'examples/client/visits.c', @installed, @libpq);
	is(output_of("$folder/visits", 'home', map { conninfo($_) } @all), "home: $_", "the example, run $_")
	  for 1, 2;
};

subtest 'bad input' => sub {
	fails(call('status'), 'invalid', qr/must not be null/, 'no client');
	must('renew');
	fails(call('read', 0, 0, $where), 'invalid', qr/no servers/, 'no servers');
	renew($healthy, @all);

	for (
		[ qr/unrecognized setting.* are pool_size, timeout/, qw(set pool 1) ],
		(map { [ qr/integer from 1 to/, 'set', 'pool_size', $_ ] } 0, '', '1x', '9' x 30),
		[ qr/must not be null/, 'set', 'timeout', undef ],
		[ qr/is empty/, 'servers' ],
		[ qr/server 2: .*null/, 'servers', conninfo($first), undef ],
		[ qr/server 2: .*twice/, 'servers', (conninfo($first) . ' ') x 2 ],
		[ qr/more than one host/, 'servers', "host=$folder/a,$folder/b" ],
		[ qr/invalid connection string$/, 'servers', 'password=open sesame' ],
		[ qr/port in connection string$/, 'servers', 'postgresql://app:open@sesame@localhost' ],
		[ qr/port in connection string$/, 'servers', 'postgresql://localhost:sesame/@localhost' ],
		[ qr/No such file/, 'watch', "$folder/missing" ],
		[ qr/not a regular file/, 'watch', $folder ],
		[ qr/zero byte/, 'watch', "$folder/visits" ],
		[ qr/must not be null/, 'watch', undef ],
		[ qr/timeout must not be negative/, 'read', -1, 0, $where ],
		[ qr/timestamp must not be negative/, 'read', 0, -1, $where ],
		(map { [ qr/null or empty/, 'write', 0, $_ ] } undef, ' ; -- nothing'),
		(map { [ qr/begins and ends/, 'write', 0, $_ ] } 'commit', '/* /* */ */;End', "PREPARE/**/TRANSACTION 'x'"),
		[ qr/use SET LOCAL/, 'write', 0, 'SET localtime.x = 1' ],
		[ qr/does not stream/, 'read', 0, 0, 'COPY visits TO STDOUT' ],
		[ qr/must not be null/, 'commit' ])
	{
		my ($pattern, @command) = @$_;
		fails(call(@command), 'invalid', $pattern, "$command[0]: $pattern");
	}
	is(join(' ', status('state')), $healthy, 'the list stands');

	must('servers', "host=$folder port=1 password=sesame");
	await_states('down');
	my $reply = call('read', 50, 0, $where);
	fails($reply, 'unavailable', qr/no server is available.* is down: .*No such file/, 'why none is up');
	unlike($reply->{message} . must('status')->{rows} . slurp_file($log), qr/sesame/, 'no password shows');
};

subtest 'statements' => sub {
	my $odd = q{'); DROP TABLE visits; --};

	renew($healthy, @all);
	is(must('write', 0, "$visit RETURNING page", $odd)->{rows}, $odd, 'a parameter is no SQL');
	is(must('read', 0, 0, 'SELECT $1::int IS NULL, length($2), length(repeat($2, 2))', undef, 'x' x 2e6)->{rows},
		't,2000000,4000000', 'null and large parameters');
	fails(call('read', 0, $latest, $visit, 'read'), 'rejected 25006', qr/read-only/, 'a read cannot write');
	fails(call('read', 0, $latest, "SELECT 1; COMMIT; $visit", 'read'), 'rejected 42601', qr/multiple/,
		'nor hide a second statement');
	call('read', 0, $latest,
		q{DO $$ BEGIN RESET transaction_read_only; INSERT INTO visits VALUES ('read', 1); END $$});
	is(visits('read'), 0, 'nor write by leaving read-only mode');
	fails(call('write', 0, 'DO $$ BEGIN COMMIT; END $$'), 'rejected 2D000', qr//, 'a block cannot commit');
	fails(call('read', 0, 0, 'TABLE secret'), 'rejected 42501', qr/permission denied/, 'privileges apply');
	fails(call('write', 0, 'INSERT INTO deferred VALUES (1), (1)'), 'rejected 23505', qr/duplicate/,
		'an error at commit is a known outcome');
	must('read', 0, 0, q{DO $$ BEGIN RAISE WARNING 'mind the gap'; END $$});
	like(slurp_file($log), qr/^server ".*": WARNING: mind the gap$/m, 'notices go to the logger');
};

subtest 'transactions' => sub {
	must('begin');
	must('run', 0, $_) for 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ', 'SAVEPOINT s';
	fails(call('run', 0, 'SELECT 1 / 0'), 'rejected 22012', qr/zero/, 'an error');
	must('run', 0, 'ROLLBACK TO s');
	must('run', 0, $visit, 'txn') for 1, 2;
	is(visits('txn'), 0, 'nothing shows before the commit');
	is(readers(must('commit')->{timestamp}, "$where FROM visits WHERE page = 'txn' AND n = 2"),
		ports(@all), 'every server shows it at its timestamp');

	must('begin');
	must('run', 0, $visit, 'txn');
	must('rollback');
	must('begin');
	must('run', 0, $visit, 'txn');
	call('run', 0, 'SELECT 1 / 0');
	fails(call('commit'), 'rejected', qr/rolled back/, 'a failed transaction does not commit');
	must('begin');
	must('run', 0, $visit, 'txn');
	call('run', 0, 'COPY visits FROM STDIN');
	fails(call('commit'), 'rejected', qr/could not be sent/, 'nor one with a statement that was refused');
	must('begin');
	must('run', 0, $visit, 'txn');
	query('SELECT pg_terminate_backend(' . must('run', 0, 'SELECT pg_backend_pid()')->{rows} . ', 60000)');
	await('the end of the stream', sub { call('run', 0, 'SELECT')->{outcome} eq 'unavailable' });
	fails(call('commit'), 'unavailable', qr/rolled back/, 'nor one that has lost its connection');
	is(visits('txn'), 2, 'none of them left anything');
};

subtest 'spreading' => sub {
	renew($healthy, @all);
	is(readers(), ports(@all), 'reads go everywhere');
	is(readers($latest), ports($primary), 'unless they ask for the latest');
	is(join(' ', uniq map { must('write', 0, $where)->{rows} } 1 .. 20), ports($primary), 'writes do not');
	is(readers(0, "$where WHERE conflict()"), ports($primary), 'a conflict on a standby is retried');

	must('begin');
	is(readers(), ports($first, $second), 'the busiest server is left alone');
	must(qw(set choices 1));
	is(readers(), ports(@all), 'but not by random choice');
	must(qw(set pool_size 1));
	fails(call('write', 50, $where), 'unavailable', qr/no connection became free/, 'the pool is bounded');
	must('rollback');
	under_load();
	is(join(' ', status('idle'), status('in_flight')), '1 1 1 0 0 0', 'six threads shared it');
};

subtest 'reloading' => sub {
	my $file = "$folder/servers";
	my $rewrite = sub {
		my ($states, @nodes) = @_;
		replace_file($file, '# servers', '', map { ' ' . conninfo($_) . "\r" } @nodes);
		await_states($states);
	};

	renew($healthy, @all);
	under_load(
		map {
			my @servers = @$_;
			sub { must('servers', @servers) }
		} [ map { conninfo($_) } $primary, $first ],
		[ map { conninfo($_) . ' application_name=new' } @all ],
		[ map { conninfo($_) } $second, $primary ]);
	ok( $primary->poll_query_until('postgres',
			"SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'new'"),
		'a removed server keeps no connections');

	replace_file($file, conninfo($primary));
	must('watch', $file);
	under_load(sub { $rewrite->($healthy, @all) }, sub { $rewrite->('standby primary', $first, $primary) });
	replace_file($file, conninfo($second), '', 'nonsense');
	await('a complaint', sub { slurp_file($log) =~ /could not load server file .*: line 3: invalid/ });
	is(readers(), ports($primary, $first), 'a bad file changes nothing');
};

subtest 'a lagging standby' => sub {
	my $seen = "$where FROM visits WHERE page = 'lag'";
	my $impatient = sub { renew($healthy, @all); must(qw(set replay_wait 300)) };

	query(q{
		ALTER ROLE app SET default_transaction_isolation = 'repeatable read';
		SET ROLE app;
		CREATE TABLE plain (n int) USING heap;
		CREATE TABLE parts (n int) PARTITION BY LIST (n)});
	$primary->wait_for_catchup($first);
	$first->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
	$first->poll_query_until('postgres', 'SELECT pg_get_wal_replay_pause_state()', 'paused') or die;
	must('write', 0, $_)
	  for 'INSERT INTO plain VALUES (1)', 'CREATE TABLE part PARTITION OF parts DEFAULT USING dyntable',
	  'INSERT INTO parts VALUES (1)';
	my $timestamp = must('write', 0, $visit, 'lag')->{timestamp};
	$primary->wait_for_catchup($second);

	$impatient->();
	is(readers(0, $seen), ' ' . ports($primary, $second), 'without a timestamp, some reads miss a write');
	is(readers($timestamp, $seen), ports($primary, $second), 'with one, none does');
	is(scalar(() = slurp_file($first->logfile) =~ /STATEMENT: .*await_timestamp/g),
		1, 'only one waited for the standby');
	for my $table (qw(plain parts part))
	{
		$impatient->();
		is(readers($timestamp, "$where FROM $table"), ports($primary, $second), "nor of table $table");
	}

	renew('primary standby', $primary, $first);
	is(join(' ', uniq map { must('read', 1500, $timestamp, $seen)->{rows} } 1 .. 30),
		ports($primary), 'a timeout shorter than the wait still reaches the primary');
	$first->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
	ok(DynNode::eventually(sub { readers($timestamp, $seen) eq ports($primary, $first) }),
		'the standby is used again once it has caught up');
	fails(call('read', 0, $timestamp + (1 << 50), $where), 'rejected 22023', qr/has not reached/, 'the future');

	renew('standby', $first);
	$first->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
	$first->poll_query_until('postgres', 'SELECT pg_get_wal_replay_pause_state()', 'paused') or die;
	query('INSERT INTO plain VALUES (2)');
	post('read', 0, query('SELECT dyntable.generate_timestamp()'), 'SELECT count(*) FROM plain');
	$first->poll_query_until('postgres',
		"SELECT true FROM pg_stat_activity WHERE usename = 'app' AND wait_event_type = 'Extension'") or die;
	$first->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
	is(collect()->{rows}, 2, 'a read that waits takes its snapshot afterwards');
	query('ALTER ROLE app RESET default_transaction_isolation');
};

subtest 'the fate of a write' => sub {
	my $waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
	my $stuck = "WITH w AS ($visit RETURNING n) SELECT set_config('synchronous_commit', 'on', true) FROM w";
	my $dying = "WITH w AS ($visit RETURNING n) SELECT CASE WHEN nextval('attempts') <> 2"
	  . ' THEN pg_terminate_backend(pg_backend_pid()) END FROM w';

	renew($healthy, @all);
	post('write', 0, $stuck, 'lost');
	$primary->poll_query_until('postgres', "SELECT pg_terminate_backend(pid, 60000) $waiting") or die;
	my $reply = collect();
	fails($reply, 'unknown', qr/may or may not/, 'a connection lost during the commit');
	is($reply->{timestamp}, $latest, 'its timestamp leads to the primary');
	is(visits('lost'), 1, 'the write is not repeated');

	must('begin');
	must('run', 0, $stuck, 'slow');
	fails(call('commit', 300), 'unknown', qr/no answer in time/, 'a timeout during the commit');
	$primary->poll_query_until('postgres', "SELECT pg_terminate_backend(pid, 60000) $waiting") or die;

	must('write', 0, $dying, 'early');
	is(visits('early'), 1, 'a write lost before its commit is retried, and applied once');
	fails(call('write', 0, $dying, 'early'), 'unavailable', qr/terminating connection/, 'but not for ever');
	is(query('SELECT last_value FROM attempts'), 6, 'only three times');

	fails(call('write', 200, "WITH w AS ($visit RETURNING n) SELECT pg_sleep(600) FROM w", 'early'),
		'timed out', qr/no answer in time/, 'a timeout before the commit');
	ok( $primary->poll_query_until('postgres',
			"SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"),
		'the server drops the statement');
	is(visits('early'), 1, 'neither is applied');

	query('REVOKE EXECUTE ON FUNCTION dyntable.generate_timestamp FROM PUBLIC');
	is(must('write', 0, $visit, 'untimed')->{timestamp}, $latest, 'a commit stands without its timestamp');
	query('GRANT EXECUTE ON FUNCTION dyntable.generate_timestamp TO PUBLIC; ALTER ROLE app SET statement_timeout = 500');
	renew('primary', $primary);
	fails(call('read', 0, 0, 'SELECT pg_sleep(600)'), 'rejected 57014', qr/timeout/, "the role's timeout holds");
	query('ALTER ROLE app RESET statement_timeout');
};

subtest 'out of memory' => sub {
	replace_file("$folder/servers", map { conninfo($_) } @all);
	for my $command ([ 'servers', map { conninfo($_) } @all ],
		[ 'watch', "$folder/servers" ], [ 'write', 0, $visit, 'memory' ], ['begin'])
	{
		my @outcomes;

		renew('primary', $primary);
		push @outcomes, call('starve', @outcomes + 1, @$command)->{outcome}
		  while !@outcomes || $outcomes[-1] eq 'no resources';
		like("@outcomes", qr/^(no resources ){2,}ok$/, "each allocation of $command->[0] may fail");
	}
	must('rollback');
	is(visits('memory'), 1, 'only the write that succeeded is applied');
};

subtest 'PgBouncer in transaction mode' => sub {
	my $pgbouncer = '/usr/sbin/pgbouncer';
	plan skip_all => 'PgBouncer is not installed' unless -x $pgbouncer;

	my ($host, $port) = ($primary->host, PostgreSQL::Test::Cluster::get_free_port());
	my %targets = (one => $primary, two => $primary, three => $first);
	my @servers = map { "host=$host port=$port user=app dbname=$_" } qw(one two three);

	replace_file("$folder/users.txt", '"app" ""');
	replace_file(
		"$folder/pgbouncer.ini", '[databases]',
		(map { "$_ = host=$host dbname=postgres port=" . $targets{$_}->port } keys %targets),
		'[pgbouncer]', "unix_socket_dir = $host", "listen_port = $port", 'auth_type = trust',
		"auth_file = $folder/users.txt", 'pool_mode = transaction', 'default_pool_size = 1');

	# The timeout ends it even if this script dies.
	my $pooler = IPC::Run::start(
		[ 'timeout', $PostgreSQL::Test::Utils::timeout_default, $pgbouncer, "$folder/pgbouncer.ini" ],
		'<', '/dev/null', '>&', dirname($log) . '/122_pgbouncer.log');
	renew('primary primary standby', @servers);
	fails(call('read', 0, 0, 'SELECT 1 / 0'), 'rejected 22012', qr/zero/, 'an error');
	under_load();
	is(readers(), ports($primary, $first), 'reads go through it to both servers');
	is( output_of('psql', '-XAtc', "SELECT count(*) FROM pg_settings WHERE source = 'session'"
				. " AND name <> 'application_name'", $_),
		0, 'no setting is left behind') for @servers;
	$pooler->kill_kill;
};

my @stopped;
END { kill 'CONT', @stopped }

subtest 'a server that hangs' => sub {
	my $hang = sub {
		@stopped = (slurp_file($second->data_dir . '/postmaster.pid') =~ /^(\d+)/,
			split /\n/, $second->safe_psql('postgres', "SELECT pid FROM pg_stat_activity WHERE usename = 'app'"));
		kill 'STOP', @stopped;
	};

	renew('standby', $second);
	readers();
	$hang->();
	fails(call('read', 100, 0, $where), 'timed out', qr/no answer in time/, "a read $_ times out")
	  for 'on an open connection', 'that must connect';
	renew('primary', $primary);
	kill 'CONT', splice @stopped;

	renew($healthy, @all);
	must(qw(set probe_timeout 500));
	readers();
	$hang->();
	is(readers(), ports($primary, $first), 'reads leave it for the others');
	await_states('primary standby down');
	kill 'CONT', splice @stopped;
	must(qw(set probe_timeout 60000));
	await_states($healthy);
	ok(DynNode::eventually(sub { readers() eq ports(@all) }), 'and come back');
};

subtest 'death and return' => sub {
	renew($healthy, @all);
	under_load(sub { $second->stop('immediate'); await_states('primary standby down') });
	my $requests = (status('requests'))[2];
	is(readers(), ports($primary, $first), 'the others serve');
	is((status('requests'))[2], $requests, 'no request tries the dead server');
	$second->start;
	await_states($healthy);
	is(readers(), ports(@all), 'it is taken back');

	must(qw(set probe_interval 3600000));
	$primary->restart;
	is(call('write', 0, $visit, 'stale')->{outcome}, 'ok', 'a write passes over stale connections');
	is(visits('stale'), 1, 'and is applied once');
};

subtest 'promotion' => sub {
	renew($healthy, @all);
	$primary->wait_for_catchup($_) for $first, $second;
	must('begin');
	must('run', 0, $visit, 'stale');
	$first->promote;
	await_states('superseded primary standby');
	fails(call('commit'), 'unavailable', qr/rolled back.* is superseded/, 'the old primary commits no more');
	is(must('write', 0, "$visit RETURNING n, current_setting('port')", 'stale')->{rows},
		'2,' . $first->port, 'writes follow the promotion');
	is(readers(), ports($first, $second), 'reads leave the old primary');

	my $timestamp = must('write', 0, $visit, 'promoted')->{timestamp};
	query('SELECT dyntable.generate_timestamp()');
	$primary->wait_for_catchup($second);
	is(readers($timestamp, "$where FROM visits WHERE page = 'promoted'"),
		ports($first), 'and its standby, if they must see a write');

	$second->promote;
	await_states('superseded disputed disputed');
	fails(call('write', 50, $where), 'unavailable', qr/no primary.* is disputed/, 'of two rivals, neither writes');
	post('write', 0, $where);
	$second->stop('immediate');
	is(collect()->{rows}, $first->port, 'a write waits until one is left');

	$first->stop('immediate');
	await_states('superseded down down');
	fails(call('write', 50, $where), 'unavailable', qr/no primary/, 'the old primary stays superseded');

	renew('primary', $primary);
	must(qw(set probe_interval 3600000));
	$primary->set_standby_mode;
	$primary->restart;
	fails(call('read', 1000, $latest, $where), 'unavailable', qr/no primary/, 'a demotion is seen between probes');
};

close $commands or die "could not close the driver's input: $!";
waitpid $driver, 0;
is($?, 0, 'the sanitizers have no complaint') or diag slurp_file($log);
done_testing();
