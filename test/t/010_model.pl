# Runs the model test in test/model/: random work on a dynamic table and a heap twin.
use strict;
use warnings;

use DynModel;
use Test::More;

my @formats = (
	(map { ("twin with $_", "queue with $_") } 'rows and columns', 'hunks', 'packed values'),
	(map { "counters with $_" } qw(columns hunks)),
	(map { "strides skipped by $_" } 'chunk statistics', 'stride statistics', 'bloom filter'),
	'hunks read', 'explained with hashed vector aggregate');

if (my $tally = run_seeds('run.py', 500, 1 .. 8))
{
	is(join(' ', grep { !$tally->{$_} } sort keys %$tally), '', 'every operation took effect');
	ok($tally->{"error $_"}, "both twins raised $_") for qw(21000 23502 23505 23514 40001 55P03);
	ok($tally->{$_}, "it met: $_") for @formats;
}

done_testing();
