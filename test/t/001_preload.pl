# Without shared_preload_libraries, the error says what to set.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql('postgres',
	'CREATE FOREIGN TABLE t (k int PRIMARY KEY) SERVER dyntable; INSERT INTO t VALUES (1)');
$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;

my $hint = qr/HINT:  Set shared_preload_libraries = 'dyntable_fdw'/;
foreach my $case (
	[ 'template1', 'CREATE EXTENSION dyntable_fdw' ],
	[ 'postgres',  'SELECT * FROM t' ],
	[ 'postgres',  'INSERT INTO t VALUES (2)' ],
	[ 'postgres',  'SELECT dyntable.generate_timestamp()' ])
{
	my (undef, undef, $error) = $node->psql(@$case);
	like($error, $hint, $case->[1]);
}

$node->append_conf('postgresql.conf', "shared_preload_libraries = 'dyntable_fdw'");
$node->restart;
is($node->safe_psql('postgres', 'TABLE t'), 1, 'the table is as it was');

done_testing();
