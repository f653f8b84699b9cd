# pgbench -i, unchanged, makes dynamic tables when they are the default.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('main');
local $ENV{PGOPTIONS} = '-c default_table_access_method=dyntable';

# The second run also drops the tables of the first, and generates rows in the server.
for my $steps (qw(dtgvp dtGvp))
{
	$node->command_ok([ 'pgbench', '-iq', '-I', $steps, 'postgres' ], "pgbench -I $steps");
	is( $node->safe_psql(
			'postgres',
			'SELECT ftrelid::regclass, ftoptions FROM pg_foreign_table ORDER BY ftrelid::regclass::text'),
		join("\n",
			'pgbench_accounts|{key=aid}', 'pgbench_branches|{key=bid}',
			'pgbench_history|', 'pgbench_tellers|{key=tid}'),
		'the tables are dynamic, with their keys');
	is($node->safe_psql('postgres', 'SELECT count(*), sum(aid) FROM pgbench_accounts'),
		'100000|5000050000', 'the accounts are there');
}

done_testing();
