# READ COMMITTED loses no update of rows whose keys keep changing under it.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('moving_rows', conf => 'log_statement = none');

# A row is known by its name. Its key keeps a remainder of its own, so none collide.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE counters (k int PRIMARY KEY, name int, n int)
		USING dyntable WITH (min_data_ttl = '0 s');
	INSERT INTO counters SELECT g, g, 0 FROM generate_series(0, 2) g;
});

# Each script adds one. \gset fails unless the statement returns exactly one row.
my $choose = "\\set name random(0, 2)\n\\set k 3 * random(0, 3) + :name\n";
my %scripts = (
	'add@20' => $choose
	  . 'UPDATE counters SET n = n + 1 WHERE name = :name RETURNING n \gset',
	'move@20' => $choose
	  . 'UPDATE counters SET n = n + 1, k = :k WHERE name = :name RETURNING n \gset',
	'lock@10' => $choose . q{
		BEGIN;
		SELECT k AS at, n FROM counters WHERE name = :name FOR UPDATE \gset
		SAVEPOINT s;
		DELETE FROM counters WHERE k = :at;
		ROLLBACK TO s;
		INSERT INTO counters VALUES (:at, :name, :n + 1)
			ON CONFLICT (k) DO UPDATE SET name = excluded.name, n = excluded.n;
		COMMIT;},
	'compact@1' => $choose . q{
		SELECT dyntable.compact('counters');
		UPDATE counters SET n = n + 1 WHERE name = :name RETURNING n \gset});

$node->pgbench(
	'--no-vacuum --random-seed=1 --client=6 --transactions=400',
	0,
	[qr{actually processed: 2400/2400}],
	[qr/\A.*random seed.*\n\z/],
	'every statement finds its row', \%scripts);
is($node->safe_psql('postgres', 'SELECT count(*), sum(n) FROM counters'),
	'3|2400', 'every increment counts');

done_testing();
