# Whichever part of a column chunk is damaged, a query on vectors gives the right answer or XX001.
use strict;
use warnings;

use DynFaults;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $CHUNK = 4;
my $PAYLOAD_START = 48;
my $places = 40;
my $node = start_node('main');

sub query { return $node->safe_psql('postgres', $_[0]) }

my @queries = (
	'SELECT sum(v), max(price) FROM @ WHERE v > 5',
	'SELECT word, count(*), avg(price) FROM @ GROUP BY word',
	'SELECT sum(k) FROM @ WHERE k BETWEEN 150 AND 1750',
	q{SELECT count(*) FROM @ WHERE token LIKE '%a%'},
	'SELECT k, token FROM @ WHERE v + 1 = 78',
	'SELECT k, word FROM @ ORDER BY price DESC LIMIT 3');
my @tables = map { "t$_" } 1 .. $places;

# Rows in the journal make a batch read its stride's keys and timestamps too.
sub fill
{
	my ($table, $clauses, $flush) = @_;

	return "CREATE TABLE $table (k int PRIMARY KEY, v int, price numeric(10, 2), word text, token text) $clauses;
		INSERT INTO $table SELECT g, g * 7919 % 2000, g * 104729 % 10007 * 0.25,
			('{red,green,blue}'::text[])[1 + g * g % 7 % 3], left(md5(g::text), 4)
		FROM generate_series(1, 2000) g;
		DELETE FROM $table WHERE k % 13 = 0;
		$flush;
		UPDATE $table SET v = -v WHERE k % 300 = 0;
		ANALYZE $table;";
}

query(
	join '',
	fill('twin', 'USING heap', ''),
	(   map {
			fill($_, "USING dyntable WITH (optimize_for = scan, row_index_stride = 200, block_size = '1kB',
				compression = none, bloom_filter_columns = token)", "SELECT dyntable.flush('$_')")
		} @tables),
	q{CREATE FUNCTION outcome(query text, name text) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		listing text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
		got text[];
		wanted text[];
	BEGIN
		EXECUTE replace(listing, '@', name) INTO got;
		EXECUTE replace(listing, '@', 'twin') INTO wanted;
		RETURN CASE WHEN got = wanted THEN 'right' ELSE 'wrong' END;
	EXCEPTION WHEN data_corrupted THEN
		RETURN CASE WHEN SQLERRM ~ format('^chunk \d+ of dynamic table "%s" is damaged', name)
			THEN 'refused' ELSE SQLERRM END;
	END $$});
like(query('EXPLAIN ANALYZE ' . s/@/t1/r), qr/(batched|vector|removed)=[1-9]/, "on vectors: $_")
  for @queries;

my %files = map { $_ => storage_file($node, $_) } @tables;
$node->stop;

# Without PostgreSQL's checksums, a flipped bit costs one block of the chunk and not its page.
system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir);
for my $place (1 .. $places)
{
	my $file = $files{"t$place"};
	my @offsets;

	for my $block (1 .. (-s $file) / $BLOCK_SIZE - 1)
	{
		my ($end, $kind) = unpack 'x12 S x30 L', read_block($file, $block);

		push @offsets, map { $block * $BLOCK_SIZE + $_ } $PAYLOAD_START .. $end - 1
		  if $kind == $CHUNK;
	}

	my $offset = $offsets[ $#offsets * $place / $places ];
	my $byte = substr read_block($file, int($offset / $BLOCK_SIZE)), $offset % $BLOCK_SIZE, 1;
	write_bytes($file, $offset, $byte ^ "\x10");
}
$node->start;

my $each_table = "FROM unnest('{@{[ join ',', @tables ]}}'::text[]) name";

is(query("SELECT string_agg(DISTINCT outcome(\$\$$_\$\$, name), ' ') $each_table"),
	'refused right', "only the damage that it reads stops: $_")
  for @queries;
is(query("SELECT count(*) $each_table WHERE EXISTS (SELECT FROM dyntable.verify(name))"),
	$places, 'verify() finds all of it');

done_testing();
