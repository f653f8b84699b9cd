# verify() and salvage() of an ordered table and of its queue file: no row vanishes unreported.
use strict;
use warnings;

use DynFaults;
use DynTest;
use Test::More;

my ($JOURNAL, $CHUNK, $ANNEX) = (3, 4, 6);
my @flushed = qw(chunk columns hunks);
my $node = start_node('main');

sub query { return $node->safe_psql('postgres', "SET client_min_messages = error; $_[0]") }

sub insert
{
	my ($table, $count) = @_;

	return "INSERT INTO $table (v) SELECT md5(random()::text) FROM generate_series(1, $count);";
}

# Zeroes one of the blocks of a kind, going by their labels.
sub damage
{
	my ($file, $kind, $index) = @_;
	my @blocks = grep { unpack('x44 L', read_block($file, $_)) == $kind }
	  1 .. (-s $file) / $BLOCK_SIZE - 1;

	write_bytes($file, $blocks[$index] * $BLOCK_SIZE, "\0" x $BLOCK_SIZE);
	return;
}

sub salvage
{
	my ($table, $file) = @_;

	like(query("SELECT problem FROM dyntable.verify('$table')"),
		qr/of dynamic table "\Q$file\E" is damaged/, "$table: verify() finds the damage");
	my $report = query("SELECT min_key, max_key FROM dyntable.salvage('$table')");
	is(query("SELECT problem FROM dyntable.verify('$table')"), '', "$table: salvage() repairs it");
	return $report;
}

sub consume { return "SELECT count(*) FROM dyntable.consume(NULL::$_[0], 'c', 9999);" }

query(
	join '',
	(   map {
			qq{CREATE TABLE $_ ("\$row_index" bigint, v text) USING dyntable;
			SELECT dyntable.register_consumer('$_', 'c');}
		} qw(chunk columns hunks journal meta offsets)),
	"ALTER TABLE columns SET (optimize_for = scan, row_index_stride = 64, block_size = '1kB');",
	"ALTER TABLE hunks ALTER v OPTIONS (ADD max_inline_hunk_size '8B');",
	(map { (insert($_, 3000), "SELECT dyntable.flush('$_');", insert($_, 10)) } @flushed),
	(map { insert('journal', 300) } 1 .. 10), "SELECT dyntable.trim('journal', 0, 3000);",
	insert('meta', 3000), 'TRUNCATE meta;', insert('meta', 10), "SELECT dyntable.flush('meta');",
	"SELECT dyntable.advance_consumer('meta', 'c', 0, 3005);",
	insert('offsets', 10), "SELECT dyntable.flush('offsets');", consume('offsets'),
	"SELECT dyntable.flush('offsets');");
my %files = map { $_ => storage_file($node, $_) } @flushed, qw(journal meta);
my $queue_file = $node->data_dir . '/' . query(q{SELECT pg_relation_filepath('offsets$queue')});
$node->stop;
damage($files{$_}, $_ eq 'hunks' ? $ANNEX : $CHUNK, 3) for @flushed;
damage($files{journal}, $JOURNAL, 3);
write_bytes($files{meta}, 0, "\0" x $BLOCK_SIZE);
damage($queue_file, $CHUNK, -1);
$node->start;

for my $table (@flushed)
{
	my ($first, $last) = salvage($table, $table) =~ /\A\(0, (\d+)\)\|\(0, (\d+)\)\z/;

	is( query(
			qq{SELECT dyntable.compact('$table');
			SELECT count(*) FROM generate_series(0, 3009) g FULL JOIN $table ON g = "\$row_index"
			WHERE g IS NULL OR v IS NULL AND g NOT BETWEEN $first AND $last}),
		"\n0", 'the rows outside the reported range keep their indexes');
	like(sql_error($node, consume($table)), qr/WARNING:  72000/, 'a consumer hears of the loss');
}

salvage('journal', 'journal');
is(query(insert('journal', 1) . 'SELECT "$row_index" FROM journal'),
	3000, 'a trim of lost rows hides no new one');

sql_error($node, "SET dyntable.fault_injection = 'manifest_before_swap:error:2';"
	  . "SELECT dyntable.salvage('meta')");
like(sql_error($node, 'TABLE meta'), qr/XX001: .*did not finish/, 'half a salvage gives no answer');
salvage('meta', 'meta');
like(sql_error($node, consume('meta')), qr/55000: consumer "c" is past the end/,
	'a consumer does not skip renumbered rows');
cmp_ok(
	query(
		q{ALTER TABLE meta SET (auto_trim = on); DO $$ BEGIN PERFORM dyntable.flush('meta'); END $$;
		SELECT count(*) FROM meta}),
	'>=', 10, 'nor does auto_trim remove them');

salvage('offsets', 'offsets$queue');
is(query(consume('offsets')), 10, 'a consumer that lost its offset reads the rows again');

done_testing();
