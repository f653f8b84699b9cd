# For the test of damage: many tables, each with a heap twin, and their files.
package DynFaults;

use strict;
use warnings;

use Exporter 'import';
use Test::More;
use Twin qw(digest_sql query);

our @EXPORT = qw(create_twins on_twins digest is_whole sql_error storage_file read_block
  write_bytes crc32c $BLOCK_SIZE);

our $BLOCK_SIZE = 8192;

# create_twins(TABLE): SQL for a dynamic table and for heap table TABLE_twin.
sub create_twins
{
	my ($table) = @_;

	return <<~"SQL";
		CREATE FOREIGN TABLE $table (id int PRIMARY KEY, v text) SERVER dyntable;
		CREATE TABLE ${table}_twin (id int PRIMARY KEY, v text) USING heap;
		SQL
}

# on_twins(TABLE, STATEMENT): a transaction that runs it with each of the two for "@".
sub on_twins
{
	my ($table, $statement) = @_;

	return join(";\n", 'BEGIN', (map { $statement =~ s/@/$_/gr } $table, "${table}_twin"),
		"COMMIT;\n");
}

# digest(TABLE): an expression for its rows.
sub digest
{
	my ($table) = @_;

	return '(' . digest_sql($table, 'id') . ')';
}

# is_whole(NODE, TABLE, NAME): it has its twin's rows, and passes verify().
sub is_whole
{
	my ($node, $table, $name) = @_;
	my ($expected, @got) = split /\n/,
	  query($node, join ';', (map { digest_sql($_, 'id') } "${table}_twin", $table),
		"SELECT problem FROM dyntable.verify('$table')");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join("\n", @got), $expected, $name);
}

# sql_error(NODE, SQL): what psql printed as errors, with their SQLSTATEs.
sub sql_error
{
	my ($node, $sql) = @_;

	return ($node->psql('postgres', "\\set VERBOSITY verbose\n$sql"))[2];
}

sub storage_file
{
	my ($node, $table) = @_;

	return $node->data_dir . '/'
	  . query($node, "SELECT pg_relation_filepath('$table\$storage')");
}

sub read_block
{
	my ($path, $block) = @_;

	open my $file, '<:raw', $path or die "$path: $!";
	seek $file, $block * $BLOCK_SIZE, 0;
	read($file, my $bytes, $BLOCK_SIZE);
	close $file;
	return $bytes;
}

sub write_bytes
{
	my ($path, $offset, $bytes) = @_;

	open my $file, '+<:raw', $path or die "$path: $!";
	seek $file, $offset, 0;
	print $file $bytes;
	close $file or die "$path: $!";
	return;
}

sub crc32c
{
	my $crc = 0xFFFF_FFFF;

	for my $byte (unpack 'C*', $_[0])
	{
		$crc ^= $byte;
		$crc = ($crc >> 1) ^ ($crc & 1 ? 0x82F6_3B78 : 0) for 1 .. 8;
	}
	return $crc ^ 0xFFFF_FFFF;
}

1;
