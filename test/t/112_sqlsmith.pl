# sqlsmith's random statements neither crash the server nor raise an internal error.
use strict;
use warnings;

use DynModel;
use Test::More;

plan skip_all => 'sqlsmith is not installed' unless grep { -x "$_/sqlsmith" } split /:/, $ENV{PATH};

if (my $tally = run_seeds('run_sqlsmith.py', 600, 1))
{
	cmp_ok($tally->{"succeeded on $_"}, '>=', 50, "statements ran on the layout \"$_\"")
	  for qw(columns ordered rows partitioned);
	cmp_ok($tally->{'writes succeeded'}, '>=', 5, 'some of them wrote');
}

done_testing();
