# What the tests of faults share: tables with heap twins, injected faults, and files.
package DynFaults;

use strict;
use warnings;

use Exporter 'import';
use Test::More;

our @EXPORT = qw(create_twins on_twins digest is_whole set_fault pause_at start_statement
  storage_file read_block write_bytes sql_error wait_until $BLOCK_SIZE $FLUSH_AT_ONCE);

our $BLOCK_SIZE = 8192;
our $FLUSH_AT_ONCE = q{dynamic_store_auto_flush_period '1 ms'};

# create_twins(TABLE [, OPTIONS]): SQL for a dynamic table and for heap table TABLE_twin.
sub create_twins
{
	my ($table, $options) = @_;

	$options = $options ? "OPTIONS ($options)" : '';
	return <<~"SQL";
		CREATE FOREIGN TABLE $table (id int PRIMARY KEY, v text) SERVER dyntable $options;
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

	return "(SELECT count(*) || ' ' || coalesce(md5(string_agg(r::text, ',' ORDER BY id)), '')"
	  . " FROM $table r)";
}

# is_whole(NODE, TABLE, NAME [, DATABASE]): it has its twin's rows, and passes verify().
sub is_whole
{
	my ($node, $table, $name, $database) = @_;
	my ($expected, @got) = split /\n/,
	  $node->safe_psql($database // 'postgres',
		'SELECT ' . digest("${table}_twin") . '; SELECT ' . digest($table)
		  . "; SELECT problem FROM dyntable.verify('$table')");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join("\n", @got), $expected, $name);
}

# wait_until(NODE, CONDITION [, DATABASE])
sub wait_until
{
	my ($node, $condition, $database) = @_;

	$node->poll_query_until($database // 'postgres', "SELECT $condition")
	  or die "timed out waiting until $condition";
	return;
}

# set_fault(NODE, FAULT): for every process that starts from now on, and soon for the rest.
sub set_fault
{
	my ($node, $fault) = @_;

	$node->append_conf('postgresql.conf', "dyntable.fault_injection = '$fault'");
	$node->reload;
	wait_until($node, "current_setting('dyntable.fault_injection') = '$fault'");
	return;
}

# pause_at(NODE, POINT, CODE): runs the code, and returns the process that then pauses.
sub pause_at
{
	my ($node, $point, $code) = @_;
	my $offset = -s $node->logfile;
	my $arrival = qr/\[(\d+)\].*fault injected at "$point"/;

	set_fault($node, "$point:pause");
	$code->();
	$node->wait_for_log($arrival, $offset);
	return (PostgreSQL::Test::Utils::slurp_file($node->logfile, $offset) =~ $arrival)[0];
}

# start_statement(NODE, SQL): a session that is running it.
sub start_statement
{
	my ($node, $sql) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->query_until(qr/started/, "\\echo started\n$sql;\n");
	return $session;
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
	  . $node->safe_psql('postgres', "SELECT pg_relation_filepath('$table\$storage')");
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

1;
