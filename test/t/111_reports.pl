# Random analytic queries give heap's answers, however the table is stored and however they run.
use strict;
use warnings;

use DynModel;
use Test::More;

if (my $tally = run_seeds('run_reports.py', 9, 1 .. 4))
{
	ok($tally->{$_}, "it met: $_")
	  for qw(insert update add_deltas delete trim reshard add_row_chunk add_column compact past),
	  'own writes', map { "reports that raise $_" } qw(22003 22012);

	my %least_share = ('aggregated batches' => 0.25, 'aggregated batches in workers' => 0.03);
	cmp_ok($tally->{"explained with $_"}, '>=', $least_share{$_} * $tally->{explained}, "many queries had $_")
	  for sort keys %least_share;
	ok($tally->{"explained with $_"}, "some query had: $_")
	  for (map { "$_ vector aggregate" } qw(plain sorted hashed)), 'groups discarded', 'group flushes',
	  'top rows', 'rows removed by vector filter', 'strides answered by statistics';
}

done_testing();
