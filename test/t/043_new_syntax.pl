# Table definitions that only newer servers accept.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('main');
plan skip_all => 'the syntax needs PostgreSQL 18' if $node->pg_version < 18;

sub fails_like
{
	my ($sql, $pattern, $name) = @_;
	my (undef, undef, $error) = $node->psql('postgres', $sql);

	return like($error, $pattern, $name);
}

is( $node->safe_psql(
		'postgres', 'CREATE TABLE t (id int PRIMARY KEY, v int,
			kept int GENERATED ALWAYS AS (v * 2) STORED) USING dyntable;
		INSERT INTO t VALUES (1, 1), (2, NULL);
		ALTER TABLE t ALTER kept SET EXPRESSION AS (v * 3);
		ALTER TABLE t ADD computed int GENERATED ALWAYS AS (v + 1) VIRTUAL;
		TABLE t'),
	"1|1|3|2\n2|||",
	'old rows follow a new expression');

fails_like('ALTER TABLE t ALTER computed SET NOT NULL',
	qr/contains null values/, 'NOT NULL on a virtual column is checked');
fails_like('ALTER TABLE t ADD CHECK (computed > 5)',
	qr/violated by some row/, 'so is CHECK');
fails_like(
	'CREATE TABLE bad (v int, id int GENERATED ALWAYS AS (v) VIRTUAL PRIMARY KEY) USING dyntable',
	qr/virtual generated column/, 'a virtual column cannot be in the key');

is( $node->safe_psql(
		'postgres', 'CREATE TABLE copied (LIKE t INCLUDING ALL) USING dyntable;
		INSERT INTO copied VALUES (1, 5) RETURNING *'),
	'1|5|15|6',
	'LIKE copies a virtual column');

$node->safe_psql(
	'postgres', 'ALTER TABLE t ADD CONSTRAINT filled NOT NULL v NOT VALID,
		ADD CHECK (v > 5) NOT ENFORCED, ALTER id TYPE bigint');
fails_like('ALTER TABLE t VALIDATE CONSTRAINT filled',
	qr/contains null values/, 'NOT NULL is checked when it is validated');
fails_like("SELECT dyntable.make_static('t')",
	qr/constraint filled is not validated/, 'a conversion does not validate it unasked');
is( $node->safe_psql(
		'postgres', "SELECT FROM dyntable.make_static('copied');
		SELECT FROM dyntable.make_dynamic('copied'); TABLE copied"),
	'1|5|15|6',
	'and keeps a virtual column');
fails_like('ALTER TABLE t DROP CONSTRAINT t_id_not_null',
	qr/is in a primary key/, 'a key column stays NOT NULL');

is( $node->safe_psql(
		'postgres', "CREATE TABLE whole (id int) PARTITION BY LIST (id) USING dyntable;
		CREATE TABLE part PARTITION OF whole DEFAULT;
		SELECT relkind FROM pg_class WHERE relname = 'part'"),
	'f',
	"a partition takes its parent's access method");

done_testing();
