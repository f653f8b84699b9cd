# Damage that is met by something other than a query: a commit, a flush, a copy of the file.
use strict;
use warnings;

use DynFaults;
use DynTest;
use Test::More;

my $ZEROES = "\0" x $BLOCK_SIZE;
my ($JOURNAL, $CHUNK) = (3, 4);
my $node = start_node('main', conf => 'shared_buffers = 1MB');

sub query { return $node->safe_psql('postgres', "SET client_min_messages = error; $_[0]") }

sub zero_last_block
{
	my ($file, $kind) = @_;
	my @blocks = grep { unpack('x44 L', read_block($file, $_)) == $kind }
	  1 .. (-s $file) / $BLOCK_SIZE - 1;

	write_bytes($file, $blocks[-1] * $BLOCK_SIZE, $ZEROES);
	return $blocks[-1];
}

sub evict_buffers
{
	query('CREATE TABLE ballast (v text); INSERT INTO ballast SELECT repeat(g::text, 200)
		FROM generate_series(1000, 9999) g; DROP TABLE ballast; CHECKPOINT');
	return;
}

query(create_twins('tail') . on_twins('tail', "INSERT INTO @ VALUES (1, 'one')"));
my $file = storage_file($node, 'tail');
evict_buffers();
my $block = zero_last_block($file, $JOURNAL);
like(
	sql_error($node, on_twins('tail', "INSERT INTO @ VALUES (2, 'two')")),
	qr/XX001: the journal of dynamic table "tail" is damaged in block $block\b/,
	'a commit does not append to a lost page');
is(query("SELECT count(*) FROM dyntable.salvage('tail')"), 0, 'a salvage has the rows from memory');
query(on_twins('tail', "INSERT INTO @ VALUES (3, 'three')"));
$node->restart;
is_whole($node, 'tail', 'and the table takes writes again');

# The session has the manifest, so only its edit meets the metapage.
query(create_twins('edited') . on_twins('edited', "INSERT INTO @ VALUES (1, 'one')"));
$file = storage_file($node, 'edited');
my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe('TABLE edited');
evict_buffers();
write_bytes($file, 0, $ZEROES);
$session->query("SELECT dyntable.flush('edited')");
like($session->{stderr}, qr/the metapage of dynamic table "edited" is damaged/,
	'a flush does not write over a lost metapage');
$session->quit;
query("SELECT dyntable.salvage('edited')");
is_whole($node, 'edited', 'and a salvage finds the rows');

query(create_twins('copied')
	  . on_twins('copied', 'INSERT INTO @ SELECT g, md5(g::text) FROM generate_series(1, 3000) g')
	  . "SELECT dyntable.flush('copied')");
$file = storage_file($node, 'copied');
$node->stop;
$block = zero_last_block($file, $CHUNK);
$node->start;
like(
	sql_error($node, 'VACUUM FULL copied'),
	qr/XX001: chunk \d+ of dynamic table "copied" is damaged in block $block\b/,
	'VACUUM FULL does not copy a damaged chunk');
is(storage_file($node, 'copied'), $file, 'and leaves the table its file');

done_testing();
