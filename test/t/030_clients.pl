# Real clients work unchanged when their tables are dynamic by default.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $python = '/usr/bin/python3';
my $pgbouncer = '/usr/sbin/pgbouncer';
my $jdbc_driver = '/usr/share/java/postgresql.jar';

# JDBC speaks only TCP.
my $node = start_node('clients',
	conf => "default_table_access_method = dyntable\nlisten_addresses = '127.0.0.1'");
my $user = $node->safe_psql('postgres', 'SELECT current_user');
local $ENV{PGHOST} = $node->host;
local $ENV{PGPORT} = $node->port;
local $ENV{PGDATABASE} = 'postgres';

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

sub are_dynamic
{
	my (@tables) = @_;
	my $list = join ', ', map { "'$_'::regclass" } @tables;

	is( query(
			"SELECT count(*) FROM dyntable.tables WHERE table_name IN ($list)
			AND NOT EXISTS (SELECT FROM dyntable.verify(table_name))"),
		scalar @tables,
		"@tables: dynamic and sound");
	return;
}

sub succeeds
{
	my ($name, @command) = @_;
	my $output;

	ok(IPC::Run::run(\@command, '>&', \$output), $name) or diag $output;
	return $output;
}

# Runs TPC-B with 8 clients.  Each run begins by emptying pgbench_history.
sub run_tpcb
{
	my (@options) = @_;
	my $totals = q{
		SELECT (SELECT sum(abalance) FROM pgbench_accounts) - moved,
			(SELECT sum(tbalance) FROM pgbench_tellers) - moved,
			(SELECT sum(bbalance) FROM pgbench_branches) - moved};
	my $before = query("$totals FROM (SELECT 0) h (moved)");
	my $output = succeeds("pgbench @options", qw(pgbench --client=8 --transactions=150), @options);

	like($output, qr/^number of failed transactions: 0 /m, 'no transaction failed');
	is(query('SELECT count(*) FROM pgbench_history'), 1200, 'each is in the history');
	is(query("$totals FROM (SELECT sum(delta) FROM pgbench_history) h (moved)"),
		$before, 'the balances add up');
	return;
}

subtest 'pgbench' => sub {
	succeeds('pgbench -i', qw(pgbench -i));
	run_tpcb("--protocol=$_") for qw(simple prepared);
	are_dynamic(map { "pgbench_$_" } qw(accounts branches tellers history));
	is(query('SELECT count(*) FROM pgbench_accounts'), 100000, 'all accounts are there');
};

subtest 'PgBouncer in transaction mode' => sub {
	plan skip_all => 'PgBouncer is not installed' unless -x $pgbouncer;

	my $folder = $node->basedir;
	my $port = PostgreSQL::Test::Cluster::get_free_port();

	append_to_file("$folder/users.txt", qq{"$user" ""\n});
	append_to_file("$folder/pgbouncer.ini", <<~"INI");
		[databases]
		postgres = host=$ENV{PGHOST} port=$ENV{PGPORT}
		[pgbouncer]
		unix_socket_dir = $ENV{PGHOST}
		listen_port = $port
		auth_type = trust
		auth_file = $folder/users.txt
		pool_mode = transaction
		default_pool_size = 3
		INI

	# The timeout ends it even if this script dies.
	my $pooler = IPC::Run::start(
		[ 'timeout', $PostgreSQL::Test::Utils::timeout_default, $pgbouncer, "$folder/pgbouncer.ini" ],
		'<', '/dev/null', '>&', "$PostgreSQL::Test::Utils::log_path/pgbouncer.log");
	for (1 .. 100 * $PostgreSQL::Test::Utils::timeout_default)
	{
		last if -S "$ENV{PGHOST}/.s.PGSQL.$port";
		usleep(10_000);
	}
	run_tpcb("--port=$port");
	$pooler->kill_kill;
};

subtest 'sysbench' => sub {
	plan skip_all => 'sysbench is not installed' unless grep { -x "$_/sysbench" } split /:/, $ENV{PATH};

	my @command = (
		qw(sysbench oltp_read_write --db-driver=pgsql --pgsql-db=postgres --table-size=2000),
		"--pgsql-host=$ENV{PGHOST}", "--pgsql-port=$ENV{PGPORT}", "--pgsql-user=$user");

	succeeds('prepare', @command, 'prepare');
	like(
		succeeds('run', @command, qw(--threads=2 --events=200 --rand-type=uniform run)),
		qr/transactions: +200 /, 'every transaction ran');
	is(query('SELECT index_name, count(*) FROM dyntable.indexes, dyntable.read_index(index_name) GROUP BY 1'),
		'k_1|2000', 'its index has every row');
	are_dynamic('sbtest1');
};

subtest 'psycopg' => sub {
	plan skip_all => 'psycopg is not installed' unless run_log([ $python, '-c', 'import psycopg' ]);

	succeeds('the client passes', $python, 'test/clients/psycopg_client.py');
	are_dynamic('documents');
};

subtest 'SQLAlchemy' => sub {
	plan skip_all => 'SQLAlchemy or psycopg2 is not installed'
	  unless run_log([ $python, '-c', 'import sqlalchemy, psycopg2' ]);

	succeeds('the client passes', $python, 'test/clients/sqlalchemy_client.py');
	are_dynamic(qw(authors books));
};

subtest 'JDBC' => sub {
	plan skip_all => 'a JDK or the JDBC driver is not installed'
	  unless -f $jdbc_driver && grep { -x "$_/javac" } split /:/, $ENV{PATH};

	succeeds('the client passes', qw(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC),
		'-cp', $jdbc_driver, 'test/clients/JdbcClient.java',
		"jdbc:postgresql://127.0.0.1:$ENV{PGPORT}/postgres?user=$user");
	are_dynamic('orders');
};

done_testing();
