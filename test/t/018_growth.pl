# Repeats the model test's work on servers that never restart: no memory may grow.
use strict;
use warnings;

use DynModel;
use Test::More;

# Left to itself, glibc raises these, and keeps as much freed memory as it likes.
$ENV{MALLOC_MMAP_THRESHOLD_} = $ENV{MALLOC_TRIM_THRESHOLD_} = 128 * 1024;

if (my $tally = run_seeds('run_growth.py', 40, 1))
{
	ok($tally->{"$_: rounds"}, "it measured $_") for qw(admin s0 client0), 'dyntable launcher';
}

done_testing();
