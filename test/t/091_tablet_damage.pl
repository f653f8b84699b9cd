# Damage to a chunk that tablets share, which only the chunk's own checksums can find.
use strict;
use warnings;

use DynFaults;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('primary');

# Table => the row whose block is damaged. Each row has a block, and tablets start at 11 and 21.
my %victims = (middle => 15, last => 10, first => 21, dead => 10);
my %files;

for my $table (sort keys %victims)
{
	$node->safe_psql(
		'postgres', create_twins($table)
		  . "ALTER TABLE $table SET (block_size = '1kB', compression = none);"
		  . on_twins($table, q{INSERT INTO @ SELECT g, repeat('<' || g || '>', 500)
			FROM generate_series(1, 30) g})
		  . "SELECT dyntable.flush('$table'), dyntable.reshard('$table', pivot_keys => '[[11], [21]]')");
	$files{$table} = storage_file($node, $table);
}
$node->safe_psql('postgres', q{SELECT dyntable.compact('dead', 0)});
$node->stop;
system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir);

# Of the chunks that hold the row, the shared one is the oldest.
for my $table (keys %victims)
{
	my @pages = map { [ $_, unpack 'x32 Q L L', read_block($files{$table}, $_) ] }
	  0 .. (-s $files{$table}) / $BLOCK_SIZE - 1;
	my ($oldest) = sort { $a->[1] <=> $b->[1] }
	  grep { $_->[3] == 4 && read_block($files{$table}, $_->[0]) =~ /<$victims{$table}>/ } @pages;

	write_bytes($files{$table},
		$oldest->[0] * $BLOCK_SIZE + index(read_block($files{$table}, $oldest->[0]), "<$victims{$table}>"),
		'?');
}
$node->start;

for my $table (sort keys %victims)
{
	my $lost = $table eq 'dead' ? '' : $victims{$table};

	subtest $table => sub {
		is( $node->safe_psql('postgres', "SELECT count(DISTINCT chunk_id) FROM dyntable.verify('$table')"),
			1, 'verify() names the chunk');

		my (undef, $reported, $notices) = $node->psql('postgres',
			"SELECT count(*) || ' ' || count(*) FILTER (WHERE $victims{$table}
				BETWEEN btrim(min_key, '()')::int AND btrim(max_key, '()')::int)
			FROM dyntable.salvage('$table')");

		like($reported, $lost ? qr/ 1$/ : qr/ 0$/, 'salvage() reports a key that it loses');
		is(scalar(() = $notices =~ /no row is lost/g),
			$reported =~ /^0/ ? 1 : 0, 'or says that it loses none');
		$node->safe_psql('postgres', "DELETE FROM ${table}_twin WHERE id = $lost") if $lost;
		is_whole($node, $table, 'the other rows stay');
		is(sql_error($node, "SELECT v FROM $table ORDER BY id DESC"), '', 'and can be read backward');
	};
}

done_testing();
