# Runs the seeded programs of test/model/ on a node.
package DynModel;

use strict;
use warnings;

use DynTest;
use Exporter 'import';
use File::Basename qw(basename);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(run_seeds);

sub log_since
{
	my ($path, $offset) = @_;
	return -e $path ? slurp_file($path, $offset) : '';
}

sub run_seed
{
	my ($node, $program, $seed, $steps, $tally) = @_;
	my $script = basename($0, '.pl');
	my $trace = "${script}_$seed.sql";
	my @command = (
		'/usr/bin/python3', '-B', "test/model/$program",
		'--seed' => $seed,
		'--steps' => $steps,
		'--pgdata' => $node->data_dir,
		'--log' => $node->logfile,
		'--trace' => "$PostgreSQL::Test::Utils::log_path/$trace");
	my %offsets = map { $_ => -s $_ || 0 } $node->logfile, $node->logfile . '.standby';
	my ($counts, $errors);

	if (ok(IPC::Run::run(\@command, '>', \$counts, '2>', \$errors), "seed $seed"))
	{
		$tally->{$1} += $2 while $counts =~ /^(.+)\t(\d+)$/mg;
		unlink $command[-1];
	}
	else
	{
		diag $errors;
		diag "The statements are in $trace. To replay them:\n"
		  . "MODEL_SEEDS=$seed MODEL_STEPS=$steps scripts/test tap $script";
	}

	my $log = join '', map { log_since($_, $offsets{$_}) } sort keys %offsets;
	is( join('',
			grep { !/fault injected|canceling/ } $log =~ /\] dyntable [a-z]+ (ERROR: .*\n)/g),
		'', "no background job of seed $seed failed");

	# The programs take a lost connection for a crash of their own making, by SIGKILL.
	is(join('', $log =~ /((?:^TRAP:|PANIC:|was terminated by signal (?!9)).*\n)/mg),
		'', "no process of seed $seed crashed by itself");

	# A failed run may leave anything behind.
	$node->stop('immediate', fail_ok => 1);
	truncate $node->data_dir . '/postgresql.auto.conf', 0 or die "could not truncate: $!";
	$node->start;
	$node->safe_psql(
		$_, qq{
		SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = '$_' \\gexec
		\\connect postgres
		DROP DATABASE $_})
	  for split /\n/,
	  $node->safe_psql('postgres', "SELECT datname FROM pg_database WHERE datname !~ '^(postgres|template)'");
	return;
}

# run_seeds(PROGRAM, STEPS, SEED...)
#
# Returns what the program counted over all the seeds.  MODEL_SEEDS (a list) or MODEL_SECONDS
# (random seeds for that long) replaces the seeds, MODEL_STEPS replaces the length of each run,
# and MODEL_SCALE multiplies it; then it returns nothing, since no count can be relied on.
sub run_seeds
{
	my ($program, $steps, @seeds) = @_;
	my $node = init_node('model', conf => "log_statement = none\njit = off");
	my %tally;

	$node->start;
	local $ENV{PGHOST} = $node->host;
	local $ENV{PGPORT} = $node->port;
	local $ENV{MODEL_HAS_ICU} = $node->safe_psql('postgres', "SELECT to_regcollation('\"und-x-icu\"')");
	diag 'the server has no ICU collations, so C.utf8 stands in' unless $ENV{MODEL_HAS_ICU};

	$steps = $ENV{MODEL_STEPS} || $steps * ($ENV{MODEL_SCALE} || 1);
	my $run = sub { run_seed($node, $program, $_[0], $steps, \%tally) };
	if ($ENV{MODEL_SECONDS} && !$ENV{MODEL_SEEDS})
	{
		$run->(int rand 1e9) while time < $^T + $ENV{MODEL_SECONDS};
	}
	else
	{
		$run->($_) for $ENV{MODEL_SEEDS} ? $ENV{MODEL_SEEDS} =~ /\d+/g : @seeds;
	}
	note "$_: $tally{$_}" for sort keys %tally;
	return (grep { $ENV{"MODEL_$_"} } qw(SEEDS SECONDS STEPS SCALE)) ? undef : \%tally;
}

1;
