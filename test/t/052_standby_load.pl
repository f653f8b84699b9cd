# A standby with less memory than its primary keeps up with concurrent work.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $primary = start_node('primary',
	conf => "dyntable.memory_limit = 256MB\nwal_consistency_checking = generic");
my $standby = start_standby($primary, 'standby',
	conf => "dyntable.memory_limit = 16MB\ndyntable.cache_size = 1MB\n"
	  . 'max_standby_streaming_delay = 50ms');

create_twins($primary, "WITH (min_data_ttl = '0', desired_chunk_size = '64kB')");
fill_twins($primary);
$primary->wait_for_catchup($standby);

my @work = (
	sub { churn(50) },
	sub { churn(300) },
	sub { churn(700, 'spilled') },
	sub { 'BEGIN;' . churn(700, 'spilled') . 'ROLLBACK;' },
	sub { 'BEGIN;' . churn(50) . "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p';" },
	sub { "SELECT FROM dyntable.flush('t');" },
	sub { "SELECT FROM dyntable.compact('t');" });
srand 1;
my $script = PostgreSQL::Test::Utils::tempdir() . '/work.sql';
append_to_file($script, join "\n", map { $work[ rand @work ]->() } 1 .. 200);

my $writer = IPC::Run::start(
	[ qw(psql -XAtq -v ON_ERROR_STOP=1 -f), $script, $primary->connstr('postgres') ],
	'>', \my $output, '2>', \my $errors);
my $lookups = '(SELECT * FROM %s WHERE k = ANY (ARRAY(SELECT generate_series(0, 1200, 7))))';
my $comparisons = join '', map {
	sprintf "SELECT (%s) = (%s);\n", digest_sql(sprintf $_, 't'), digest_sql(sprintf $_, 'h')
} '%s', '(SELECT * FROM %s ORDER BY k DESC LIMIT 1800)', $lookups;
my %outcomes;

while ($writer->pumpable)
{
	my (undef, $answers, $failures) = $standby->psql(
		'postgres',
		"\\set VERBOSITY sqlstate\n" . $comparisons x 5,
		on_error_stop => 0);

	$outcomes{$_}++ for split(/\n/, $answers), $failures =~ /(?:ERROR|FATAL): +(\w+)/g;
	$writer->pump_nb;
}
ok($writer->finish, 'the primary does its work') or diag $errors;
note explain \%outcomes;
ok(delete $outcomes{t}, 'the standby answers meanwhile');
delete $outcomes{40001};
is_deeply(\%outcomes, {}, 'with the right rows or 40001');

# Two tables that fit the standby's memory one at a time, and one that never does.
my %megabytes = (first => 9, second => 9, large => 24);
for my $table (sort keys %megabytes)
{
	query(
		$primary,
		"CREATE TABLE $table (k int PRIMARY KEY, v text) USING dyntable;" . join '', map {
			"INSERT INTO $table SELECT k, repeat(md5(k::text), 32)
				FROM generate_series($_ * 1000, $_ * 1000 + 999) k;"
		} 1 .. $megabytes{$table});
}
is(query($primary, "SELECT sum(chunk_count) FROM dyntable.tables WHERE table_name <> 't'::regclass"),
	0, 'the primary has flushed none of them');
$primary->wait_for_catchup($standby);

my %digests = map { $_ => digest($primary, $_) } keys %megabytes;
is(digest($standby, $_), $digests{$_}, "the standby reads $_") for qw(first second large first);

my $session = session($standby);
for my $change ('DELETE FROM large WHERE k % 100 = 0', "SELECT dyntable.flush('large')",
	"UPDATE large SET v = 'new' WHERE k % 100 = 1")
{
	query($primary, $change);
	$primary->wait_for_catchup($standby);
	is($session->query_safe(digest_sql('large')), digest($primary, 'large'), "after $change");
}
$session->quit;

$standby->promote;
query($standby, churn() . "INSERT INTO second VALUES (0); DELETE FROM second WHERE k = 0");
is(digest($standby, 'second'), $digests{second}, 'it takes writes once promoted');
is_whole($standby, digest($standby, 'h'), 'to any table');

done_testing();
