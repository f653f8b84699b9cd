# Runs TAP scripts as prove does, and writes "PASSED FAILED SKIPPED" to a file.
#
# Usage: perl prove.pl COUNTS_FILE JOBS SCRIPT...
use strict;
use warnings;

use TAP::Harness;

my ($counts_file, $jobs, @scripts) = @ARGV;
my ($passed, $failed, $skipped) = (0, 0, 0);

my $harness = TAP::Harness->new({ jobs => $jobs, timer => 1, failures => 1 });
for my $script ($harness->runtests(@scripts)->parsers)
{
	my $not_run = $script->skipped + $script->todo;

	$passed += $script->passed - $not_run;
	$skipped += $script->skip_all ? 1 : $not_run;

	# A script that dies, or breaks its plan, fails even if no assertion did.
	$failed += $script->failed || ($script->has_problems ? 1 : 0);
}

open my $counts, '>', $counts_file or die "could not write $counts_file: $!";
print $counts "$passed $failed $skipped\n";
close $counts or die "could not write $counts_file: $!";
