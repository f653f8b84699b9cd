# Runs the model test in test/model/: random work on a dynamic table and a heap twin.
#
# MODEL_SEEDS (a list) or MODEL_SECONDS (random seeds for that long) replaces the fixed
# seeds, and MODEL_STEPS sets the length of each run.
use strict;
use warnings;

use DynTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my @fixed_seeds = (1 .. 8);
my @formats = (
	(map { ("twin with $_", "queue with $_") } 'rows and columns', 'hunks', 'packed values'),
	(map { "counters with $_" } qw(columns hunks)),
	(map { "strides skipped by $_" } 'chunk statistics', 'stride statistics', 'bloom filter'),
	'hunks read');
my $steps = $ENV{MODEL_STEPS} || 500;

my $node = init_node('model', conf => "log_statement = none\njit = off");
$node->start;
local $ENV{PGHOST} = $node->host;
local $ENV{PGPORT} = $node->port;

plan skip_all => 'the server has no ICU collations'
  unless $node->safe_psql('postgres', "SELECT to_regcollation('\"und-x-icu\"')");

# How often each operation took effect, over all seeds.
my %tally;

sub run_seed
{
	my ($seed) = @_;
	my $trace = "$PostgreSQL::Test::Utils::log_path/model_$seed.sql";
	my @command = (
		'/usr/bin/python3', '-B', 'test/model/run.py',
		'--seed' => $seed,
		'--steps' => $steps,
		'--pgdata' => $node->data_dir,
		'--log' => $node->logfile,
		'--trace' => $trace);
	my $offset = -s $node->logfile;
	my ($counts, $errors);

	if (ok(IPC::Run::run(\@command, '>', \$counts, '2>', \$errors), "seed $seed"))
	{
		$tally{$1} += $2 while $counts =~ /^(.+)\t(\d+)$/mg;
		unlink $trace;
	}
	else
	{
		diag $errors;
		diag "The statements are in model_$seed.sql. To replay them:\n"
		  . "MODEL_SEEDS=$seed MODEL_STEPS=$steps scripts/test tap 010_model";
	}
	is( join('',
			grep { !/fault injected|canceling/ }
			  slurp_file($node->logfile, $offset) =~ /\] dyntable [a-z]+ (ERROR: .*\n)/g),
		'', "no background job of seed $seed failed");

	# A failed run may leave anything behind.
	$node->stop('immediate', fail_ok => 1);
	truncate $node->data_dir . '/postgresql.auto.conf', 0 or die "could not truncate: $!";
	$node->start;
	$node->safe_psql(
		'model', q{
		SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts \gexec
		\connect postgres
		DROP DATABASE model});
	return;
}

if ($ENV{MODEL_SEEDS})
{
	run_seed($_) for $ENV{MODEL_SEEDS} =~ /\d+/g;
}
elsif ($ENV{MODEL_SECONDS})
{
	run_seed(int rand 1e9) while time < $^T + $ENV{MODEL_SECONDS};
}
else
{
	run_seed($_) for @fixed_seeds;
	is(join(' ', grep { !$tally{$_} } sort keys %tally), '', 'every operation took effect');
	ok($tally{"error $_"}, "both twins raised $_") for qw(21000 23502 23505 23514 40001 55P03);
	ok($tally{$_}, "it met: $_") for @formats;
}
note "$_: $tally{$_}" for sort keys %tally;

done_testing();
