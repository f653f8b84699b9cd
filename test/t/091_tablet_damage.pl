# Damage to a chunk that tablets share.  With page checksums and without.
use strict;
use warnings;

use DynFaults;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $CHUNK = 4;

# Table => the row that is damaged. Each row has a block, and tablets start at 11 and 21. In
# "dead", the first tablet has been compacted and no longer needs the chunk.
my %victims = (middle => 15, last => 10, first => 21, dead => 10);

sub fill
{
	my ($table) = @_;

	return create_twins($table)
	  . "ALTER TABLE $table SET (block_size = '1kB', compression = none);"
	  . on_twins($table, q{INSERT INTO @ SELECT g, repeat('<' || g || '>', 6000)
		FROM generate_series(1, 30) g})
	  . "SELECT dyntable.flush('$table'), dyntable.reshard('$table', pivot_keys => '[[11], [21]]');";
}

# Hits a page that holds nothing but the row, in the oldest chunk that has one.
sub damage
{
	my ($file, $row) = @_;
	my ($page) = sort { $a->[1] <=> $b->[1] }
	  grep { $_->[3] == $CHUNK && read_block($file, $_->[0]) =~ /(?:<$row>){2000}/ }
	  map { [ $_, unpack 'x32 Q L L', read_block($file, $_) ] } 0 .. (-s $file) / $BLOCK_SIZE - 1;

	write_bytes($file, $page->[0] * $BLOCK_SIZE + index(read_block($file, $page->[0]), "<$row>"), '?');
	return;
}

sub check_case
{
	my ($node, $table) = @_;
	my $is_lost = $table ne 'dead';
	my $salvage = "SELECT min_key, max_key, $victims{$table}
		BETWEEN btrim(min_key, '()')::int AND btrim(max_key, '()')::int FROM dyntable.salvage";

	is($node->safe_psql('postgres', "SELECT count(*) FROM dyntable.verify('$table')"),
		1, 'verify() names the damage once');

	my (undef, $foretold) = $node->psql('postgres', "$salvage('$table', dry_run => true)");
	my (undef, $reported, $notices) = $node->psql('postgres', "$salvage('$table')");

	is($foretold, $reported, 'a dry run foretells the report');
	is(scalar(() = $reported =~ /\|t$/gm), $is_lost ? 1 : 0, 'which has the key that is lost');
	is(scalar(() = $notices =~ /no row is lost/g), $reported ? 0 : 1, 'or says once that none is');
	$node->safe_psql('postgres', "DELETE FROM ${table}_twin WHERE id = $victims{$table}") if $is_lost;
	is_whole($node, $table, 'the other rows stay');
	is(sql_error($node, "SELECT length(v) FROM $table ORDER BY id DESC"), '', 'and can be read backward');
	return;
}

for my $checksums ('on', 'off')
{
	my $node = start_node("checksums_$checksums");
	my @names = sort keys %victims;

	$node->safe_psql('postgres', join '', (map { fill($_) } @names), q{SELECT dyntable.compact('dead', 0)});
	my %files = map { $_ => storage_file($node, $_) } @names;

	$node->stop;
	system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir) if $checksums eq 'off';
	damage($files{$_}, $victims{$_}) for @names;
	$node->start;

	for my $table (@names)
	{
		subtest "$table, checksums $checksums" => sub { check_case($node, $table) };
	}
	$node->stop;
}

# A rebuilt manifest has one tablet. A standby's session must not take those that follow for
# the ones that it knew, after as many changes.
my $primary = start_node('primary');
my $scans = q{SELECT count(*) FROM t; SELECT count(*) FILTER (WHERE rows_scanned = 1) FROM dyntable.tablets};

$primary->safe_psql(
	'postgres', create_twins('t') . q{
	INSERT INTO t SELECT generate_series(1, 300);
	SELECT dyntable.flush('t');
	SELECT dyntable.move_tablet('t', 0, 0) FROM generate_series(1, 300)});
my $file = storage_file($primary, 't');
my $standby = start_standby($primary, 'standby');
my $reader = $standby->background_psql('postgres');

$reader->query_safe($scans);
$primary->stop;
write_bytes($file, 0, "\0" x $BLOCK_SIZE);
$primary->start;
$primary->safe_psql(
	'postgres', q{
	SELECT dyntable.salvage('t');
	SELECT dyntable.reshard('t', jsonb_agg(ARRAY[g])) FROM generate_series(2, 300) g;
	SELECT pg_logical_emit_message(true, '', '')});
$primary->wait_for_catchup($standby);
is($reader->query_safe($scans), "300\n300", 'a standby follows the tablets of a rebuilt manifest');
$reader->quit;

done_testing();
