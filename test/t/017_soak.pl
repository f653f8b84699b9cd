# The model test with a streaming standby and concurrent clients, through crashes of either server.
use strict;
use warnings;

use DynModel;
use Test::More;

if (my $tally = run_seeds('run_soak.py', 150, 1))
{
	ok($tally->{$_}, "it met: $_")
	  for qw(read_on_standby restart_standby stall stampede promotions), 'standby compared after recovery',
	  map { "clients $_" }
	  qw(update insert delete change_unique_value lock count send receive flush maintain audit),
	  'audit on the standby', 'met Refused', 'met InjectedError';
}

done_testing();
