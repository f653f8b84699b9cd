# A coordinator's partitioned tables on two shards, one of which has a standby.
use strict;
use warnings;

use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $coordinator = start_node('coordinator', conf => 'enable_partitionwise_aggregate = on');
my ($one, $two) = map { start_node($_) } qw(one two);
my $standby = start_standby($one, 'standby');

sub run
{
	my ($sql, $node) = @_;
	return ($node // $coordinator)->safe_psql('postgres', $sql);
}

sub fails
{
	my ($sql, $pattern, $name) = @_;
	my (undef, undef, $errors) = $coordinator->psql('postgres', "\\set VERBOSITY verbose\n$sql");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($errors, $pattern, $name);
}

sub as_heap
{
	my ($query, $name) = @_;
	my ($expected, @answers) = map { run($query =~ s/TARGET/$_/gr) } qw(twin hashed ranged);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is_deeply(\@answers, [ ($expected) x 2 ], $name);
}

my $host = $one->host;
my ($port_one, $port_two, $port_standby) = map { $_->port } $one, $two, $standby;
my $columns = q{id bigint NOT NULL, note text COLLATE "C" DEFAULT 'new',
	balance numeric(12, 2) CHECK (balance >= 0)};

fails("SELECT dyntable.add_shard('one', '{}')", qr/42704.*needs postgres_fdw/, 'no postgres_fdw');
run(qq{
	CREATE EXTENSION postgres_fdw;
	SELECT dyntable.add_shard('one', '{"host": "$host,$host", "port": "$port_one,$port_standby",
		"target_session_attrs": "read-write", "dbname": "postgres"}');
	SELECT dyntable.add_shard('t"wo', '{"host": "$host", "port": $port_two, "dbname": "postgres"}');
	CREATE USER MAPPING FOR CURRENT_USER SERVER one;
	CREATE USER MAPPING FOR CURRENT_USER SERVER "t""wo";
	CREATE TABLE twin ($columns, PRIMARY KEY (id));
	CREATE TABLE hashed ($columns) PARTITION BY HASH (id);
	CREATE TABLE ranged ($columns) PARTITION BY RANGE (id);
	CREATE TYPE mood AS ENUM ('calm');
	CREATE TABLE moods (m mood, n int) PARTITION BY HASH (m);});
my $both = q{ARRAY['one', 't"wo']};

# Laying tables out
my @refusals = (
	[ "'twin', $both", qr/42809.*not a top-level partitioned/ ],
	[ "'hashed', '{}'", qr/22023.*no shards given/ ],
	[ "'hashed', '{one,three}'", qr/42704.*shard "three" does not exist/ ],
	[ "'hashed', $both, '{note}'", qr/0A000.*must include its partition key/ ],
	[ "'hashed', $both, '{id}', '[[1]]'", qr/22023.*takes no pivot keys/ ],
	[ "'ranged', $both, '{id}'", qr/22023.*invalid pivot keys/ ],
	[ "'ranged', $both, '{id}', '[[1, 2]]'", qr/22023.*invalid pivot keys/ ],
	[ "'ranged', $both, '{id}', '[5]'", qr/22023.*invalid pivot keys/ ],
	[ qq{'ranged', $both, '{id}', '[["1); --"]]'}, qr/22P02/ ],
	[ qq{'hashed', $both, options => '{"key": "id"}'}, qr/22023.*not an option here/ ],
	[ qq{'hashed', $both, options => '{"colour": 1}'}, qr/invalid option "colour"/ ],
	[ "'moods', $both", qr/0A000.*hash of an enum/ ]);
fails("SELECT dyntable.distribute($_->[0])", $_->[1], "refused: $_->[0]") for @refusals;

run("BEGIN; SELECT dyntable.distribute('hashed', $both, '{id}'); ROLLBACK");
is(run("SELECT to_regclass('hashed') IS NULL", $_), 't', 'a rollback leaves a shard as it was')
  for $one, $two;

run(qq{
	SELECT dyntable.distribute('hashed', $both, '{id}');
	SELECT dyntable.distribute('ranged', ARRAY['one', 't"wo', 'one'], '{id}', '[[100], [200]]',
		'{"optimize_for": "scan"}')});
is(run('SELECT table_name, kind FROM dyntable.tables ORDER BY table_name::text', $one),
	"hashed_0|sorted\nranged_0|sorted\nranged_2|sorted", 'partitions are dynamic tables');

# Writing and reading
my $copied = join '', map { "$_\tcopied\t$_.5\n" } 201 .. 300;
for my $table (qw(twin hashed ranged))
{
	run("INSERT INTO $table (id, balance) SELECT i, i FROM generate_series(1, 200) i;
		COPY $table (id, note, balance) FROM STDIN;\n$copied\\.\n");
}
as_heap('SELECT * FROM TARGET ORDER BY id', 'INSERT and COPY');
is(run('SELECT min(id), max(id) FROM ranged', $two), '100|199', 'a shard has its range');

my $plan = run('EXPLAIN (VERBOSE) SELECT note FROM hashed WHERE id = 5');
is(scalar(() = $plan =~ /Remote SQL: .* WHERE \(\(id = 5\)\)/g), 1, 'a lookup asks one shard');

my (undef, undef, $warnings) = $coordinator->psql('postgres', qq{
	CREATE TABLE sales (shop int, balance int, twice int GENERATED ALWAYS AS (2 * balance) STORED)
		PARTITION BY HASH (shop);
	SELECT dyntable.distribute('sales', $both);
	INSERT INTO sales SELECT i % 4, i FROM generate_series(1, 1000) i;
	ANALYZE hashed, ranged, sales});
like($warnings, qr/WARNING.*"public.sales" cannot be updated/, 'a generated column gets a warning');
is(run('SELECT shop, sum(twice) FROM sales GROUP BY shop ORDER BY shop'),
	"0|251000\n1|249500\n2|250000\n3|250500", 'and is computed on the shards');
for my $case (
	[ 'SELECT shop, sum(balance) FROM sales GROUP BY shop', 2, 'grouped by the partition key' ],
	[ 'SELECT sum(balance) FROM ranged_0', 1, 'of one partition' ],
	[ 'SELECT sum(s) FROM (SELECT sum(balance) s FROM hashed_0
		UNION ALL SELECT sum(balance) FROM hashed_1) u', 2, 'partition by partition' ])
{
	my ($query, $count, $name) = @$case;

	is(scalar(() = run("EXPLAIN (VERBOSE) $query") =~ /Remote SQL: .*sum\(balance\)/g),
		$count, "an aggregate $name runs on the shards");
}

srand 12;
my $steps = '';
for (1 .. 60)
{
	my ($id, $width) = (1 + int rand 320, int rand 30);
	my @statements = (
		"INSERT INTO TARGET (id, balance) VALUES ($id, $width) ON CONFLICT DO NOTHING",
		"UPDATE TARGET SET balance = balance + $width WHERE id BETWEEN $id AND $id + $width",
		"UPDATE TARGET SET note = note || '$width' WHERE id % 17 = $width",
		"DELETE FROM TARGET WHERE id IN ($id, $id + $width)");

	$steps .= "BEGIN; $statements[rand @statements]; \\echo :ROW_COUNT\n"
	  . (rand() < 0.2 ? 'ROLLBACK;' : 'COMMIT;')
	  . "SELECT count(*), sum(balance), max(note) FROM TARGET WHERE id > $id;";
}
as_heap("$steps SELECT * FROM TARGET ORDER BY id", 'random writes and rollbacks');

my $id = run('SELECT min(id) FROM twin');
fails("INSERT INTO hashed (id) VALUES ($id)", qr/23505/, 'a duplicate key');
fails('UPDATE hashed SET balance = -1', qr/23514.*hashed_balance_check/, 'a CHECK');
fails("UPDATE $_ SET id = id + 1000", qr/23514.*partition constraint/, "a key that leaves $_")
  for qw(hashed ranged);
fails($_, qr/0A000.*"ctid" is not available.*sent whole/s, "not sent whole: $_")
  for 'UPDATE hashed SET balance = random()', 'DELETE FROM hashed USING twin WHERE twin.id = hashed.id';
as_heap('SELECT * FROM TARGET ORDER BY id', 'refused writes change nothing');

run(q{
	ALTER TABLE hashed ADD extra int;
	SELECT dyntable.run_on_shards('hashed', 'ALTER TABLE hashed ADD extra int DEFAULT 7')});
is(run('SELECT DISTINCT extra FROM hashed'), 7, 'a command for every shard');
run(q{
	ALTER TABLE hashed DROP extra;
	SELECT dyntable.run_on_shards('hashed', 'ALTER TABLE hashed DROP extra')});

# The past
my $total = 'SELECT sum(balance) FROM hashed';
my $before = run($total);
my $moment = run('SELECT clock_timestamp()');
my $at = "SELECT dyntable.read_shards_at('$moment') \\g /dev/null\n";

run("UPDATE $_ SET balance = balance + 1") for qw(twin hashed ranged);
my $after = run($total);
isnt($after, $before, 'the present differs');
is(run("BEGIN READ ONLY; $at $total; COMMIT; $total"),
	"$before\n$after", 'all shards at one time, until the transaction ends');
is(run("BEGIN; SAVEPOINT s; $at $total; ROLLBACK TO s; $total"),
	"$before\n$after", 'a savepoint undoes it');
is(run("BEGIN; $at SELECT dyntable.read_shards_at(''); $total"), "\n$after", 'back to the present');
fails("BEGIN; $at DELETE FROM hashed", qr/25006/, 'the past is read-only');
fails("BEGIN; SELECT dyntable.read_shards_at(now() + '1 day'); $total", qr/22023/, 'the future');
fails("SET dyntable.read_timestamp = '$moment'; $total",
	qr/55000.*not at this session's read timestamp/, 'the setting alone is refused');
fails("BEGIN; $at RESET dyntable.read_timestamp; $total", qr/55000/, 'so is resetting it alone');
fails("BEGIN; ALTER SERVER one OPTIONS (DROP extensions); $at",
	qr/55000.*could not send/, 'a server that would not be told');

# An unprivileged role
run('CREATE ROLE alice LOGIN; GRANT CREATE ON SCHEMA public TO alice;
	GRANT USAGE ON FOREIGN SERVER dyntable TO alice', $_) for $one, $coordinator;
run(q{
	GRANT USAGE ON FOREIGN SERVER one TO alice;
	CREATE USER MAPPING FOR alice SERVER one OPTIONS (user 'alice', password_required 'false');
	CREATE VIEW total AS SELECT sum(balance) FROM hashed;
	GRANT SELECT ON total TO alice;
	SET ROLE alice;
	CREATE TABLE log (day date, line text) PARTITION BY RANGE (day)});
my $spread = "SET ROLE alice; SELECT dyntable.distribute('log', '{one}')";

fails($spread, qr/42501.*one\$link/, 'commands need a grant on the coordinator');
run('GRANT INSERT ON dyntable."one$link" TO alice');
fails($spread, qr/42501.*shard_link/, 'and one on the shard');
run('GRANT INSERT ON dyntable.shard_link TO alice', $one);
is( run("$spread; INSERT INTO log VALUES ('2031-01-01', 'first');
		BEGIN; SELECT dyntable.read_shards_at(now()); SELECT line FROM log"),
	"\n\nfirst", 'an ordered table of an unprivileged role');
fails("SET ROLE alice; BEGIN; $at TABLE total", qr/55000/, "another role's connection");
fails("SET ROLE alice; SELECT dyntable.distribute('hashed', '{one}')", qr/42501.*must be owner/,
	"another role's table");

# Dump and restore of the coordinator
my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
system_or_bail('pg_dump', '-Fc', '-f', $dump, $coordinator->connstr('postgres'));
run('CREATE DATABASE restored');
system_or_bail('pg_restore', '--exit-on-error', '-d', $coordinator->connstr('restored'), $dump);
is($coordinator->safe_psql('restored', "$total; BEGIN; $at $total"),
	"$after\n$before", 'a restored coordinator');

# Failures
my $pair = 'INSERT INTO ranged (id) VALUES (-1), (150)';
my $count = 'SELECT count(*) FROM ranged WHERE id IN (-1, 150)';
my $halves = 0;
for my $failing (q{one}, q{t"wo})
{
	run("DELETE FROM ranged WHERE id IN (-1, 150)");
	fails("BEGIN; $pair; SELECT dyntable.run_on_shard('$failing',
			'SET LOCAL dyntable.fault_injection = ''commit_before_record:error'''); COMMIT",
		qr/fault injected/, "the commit fails on $failing");
	$halves += run($count);
}
is($halves, 1, 'a commit stays on the shard that was asked before the failing one');
run("DELETE FROM $_ WHERE id IN (-1, 150)") for qw(twin hashed ranged);

$two->stop('immediate');
is(run("SELECT id FROM ranged WHERE id = $id"), $id, 'a lookup needs only its own shard');
fails('SELECT count(*) FROM ranged', qr/08001.*could not connect to server "t"wo"/, 'a shard is down');
fails($pair, qr/08001/, 'a write that needs it fails');
$two->start;
as_heap('SELECT * FROM TARGET ORDER BY id', 'the shard is back, and the write left nothing');

$one->wait_for_catchup($standby);
$one->stop('immediate');
$standby->promote;
as_heap('UPDATE TARGET SET balance = 1 WHERE id < 120; SELECT * FROM TARGET ORDER BY id',
	'a promoted standby takes its place');

done_testing();
