# Journal records and manifests whose checksums hold, but whose contents make no sense.
use strict;
use warnings;

use DynFaults;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $JOURNAL = 3;
my $PAYLOAD_START = 48;
my $META_HEADER_SIZE = 36;
my $node = start_node('main');

sub query { return $node->safe_psql('postgres', "SET client_min_messages = error; $_[0]") }

# Edits the journal's second record, as $_.  Each record is one fragment.
sub edit_record
{
	my ($file, $edit) = @_;
	my ($block) = grep { unpack('x44 L', read_block($file, $_)) == $JOURNAL } 1 .. (-s $file) / $BLOCK_SIZE - 1;
	my $page = read_block($file, $block);
	my $start = $PAYLOAD_START + 7 + unpack("x$PAYLOAD_START x4 v", $page);
	my ($size, $flags) = unpack "x$start x4 v C", $page;

	local $_ = substr $page, $start + 7, $size;
	$edit->() or die 'the record is not as expected';
	my $fragment = pack('v C', $size, $flags) . $_;
	write_bytes($file, $block * $BLOCK_SIZE + $start, pack('V', crc32c($fragment)) . $fragment);
	return;
}

sub edit_manifest
{
	my ($file, $edit) = @_;
	my $page = read_block($file, 0);
	my ($identity, $size) = unpack "x$PAYLOAD_START x8 a16 x4 V", $page;

	local $_ = substr $page, $PAYLOAD_START + $META_HEADER_SIZE, $size;
	$edit->() or die 'the manifest is not as expected';
	write_bytes($file, $PAYLOAD_START + $META_HEADER_SIZE - 4, pack('V', crc32c($identity . $_)) . $_);
	return;
}

# A record's type, transaction and timestamp.
my $header = qr/\A.[\x80-\xFF]*.{9}/s;

# Name => the damage, the part that messages name, and the keys that a salvage keeps.
my %cases = (
	record_type => [ \&edit_record, sub { s/\A./\x09/s }, 'journal', '1 3' ],
	version_kind => [ \&edit_record, sub { s/$header\K./\x07/s }, 'journal', '1 3' ],
	key_length => [ \&edit_record, sub { s/$header..\K./\x7F/s }, 'journal', '1 3' ],
	manifest_end => [ \&edit_manifest, sub { s/.\z/\x05/s }, 'manifest', '1 2 3' ]);
my @tables = sort keys %cases;

for my $table (@tables)
{
	query(create_twins($table) . join '', map { "INSERT INTO $table VALUES ($_, 'v');" } 1 .. 3);
}
query(
	create_twins('misnamed') . create_twins('short_hunks') . create_twins('patch') . "
	ALTER TABLE short_hunks ALTER v OPTIONS (ADD max_inline_hunk_size '100B');"
	  . join('', map { "INSERT INTO $_ VALUES (1, repeat('v', 200)); SELECT dyntable.flush('$_');" }
		  qw(misnamed short_hunks))
	  . "INSERT INTO patch VALUES (1, 'v'); DELETE FROM patch");
my %ids = map { $_ => pack 'Q<', query("SELECT max(chunk_id) FROM dyntable.chunk_status('$_')
	WHERE '$_' = 'misnamed' OR format = 'hunks'") } qw(misnamed short_hunks);

my %files = map { $_ => storage_file($node, $_) } @tables, keys %ids, 'patch';
$node->stop;
system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir);
$cases{$_}[0]->($files{$_}, $cases{$_}[1]) for keys %cases;
edit_manifest($files{misnamed}, sub { s/\Q$ids{misnamed}\E\K\x00/\x01/ });
edit_manifest($files{short_hunks}, sub { s/.*\Q$ids{short_hunks}\E\x02..\K[\x02-\x7F]/\x01/s });
edit_record($files{patch}, sub { s/$header\K./\x03/s });
$node->start;

like(sql_error($node, 'TABLE misnamed'), qr/XX001: chunk \d+ of dynamic table "misnamed" is damaged/,
	'a chunk of rows is not read as one of columns');
like(sql_error($node, 'TABLE short_hunks'), qr/XX001: .*"short_hunks" refers to an invalid hunk/,
	'a reference past the end of its hunk chunk');
like(sql_error($node, 'TABLE patch'), qr/XX001: invalid partial row/, 'a patch without contents');

is(query("SELECT count(*) FROM dyntable.verify('$_')"), 1, "verify() finds it: $_") for sort keys %ids;
is(query("SELECT count(*) FROM dyntable.salvage('misnamed'); SELECT id, length(v) FROM misnamed"),
	"0\n1|200", 'salvage() goes by what the blocks say');
is(query("SELECT count(*) FROM dyntable.salvage('short_hunks'); TABLE short_hunks"),
	1, 'and reports the row whose value is out of reach');

for my $table (@tables)
{
	my (undef, undef, $part, $kept) = @{ $cases{$table} };
	my $problem = qr/the $part of dynamic table "$table" is damaged/;

	like(sql_error($node, $_), qr/XX001: $problem/, "$table: refuses $_")
	  for "TABLE $table", "INSERT INTO $table VALUES (4, 'v')";
	like(query("SELECT problem FROM dyntable.verify('$table')"), $problem, 'verify() finds it');
	is(query("SELECT count(*) FROM dyntable.salvage('$table') WHERE min_key IS NULL AND max_key IS NULL"),
		1, 'salvage() reports that any key may have changed');
	is( query(
			"SELECT string_agg(id::text, ' ' ORDER BY id) FROM $table;
			SELECT problem FROM dyntable.verify('$table')"),
		$kept, 'and keeps the sound records');
}

done_testing();
