# Rewriting hunk chunks and training dictionaries change no answer and leak no space, whatever
# interrupts them or reads meanwhile.  In-memory tables stay in the cache.
use strict;
use warnings;

use Digest::MD5 qw(md5_hex);
use DynFaults qw(digest);
use DynFormats;
use DynTest;
use Test::More;
use Twin qw(query session replay set_fault pause_in resume);

my $node = start_node('primary',
	conf => "dyntable.cache_size = 4MB\nautovacuum = off\nlog_statement = none");
my @tables = sort keys %FORMATS;
my $rows = 160;
my $round = 0;

# Until a test lets them, the workers finish no compaction and no training.
my $no_workers = 'compaction_before_manifest:error';
my $no_fault = "SET dyntable.fault_injection = '';";

sub run { return query($node, "$no_fault $_[0]") }

sub on_each
{
	my ($function, @names) = @_;
	return join '', map { "SELECT FROM dyntable.$function('$_');" } @names;
}

# upsert(TABLE, SHAPE, FIRST, LAST, CONDITION)
sub upsert
{
	my ($table, $shape, $first, $last, $condition) = @_;

	return "INSERT INTO $table SELECT g, document($shape, g + $round)
		FROM generate_series($first, $last) g WHERE @{[ $condition // 'true' ]}
		ON CONFLICT (id) DO UPDATE SET v = excluded.v;";
}

# reshape(CONDITION, TABLE...): some rows take a shape that none has had.
sub reshape
{
	my ($condition, @names) = @_;

	$round++;
	return join '', 'BEGIN;', (map { upsert($_, $round, 1, $rows, $condition) } 'twin', @names),
	  'COMMIT;';
}

# After this, most of the old hunks are garbage, and no dictionary suits the new rows.
sub drift { return reshape("g % 4 <> $round % 4", @_) }

sub start_afresh { return reshape('true', @_) . on_each('compact', @_) }

sub chunks
{
	my ($table, $condition) = @_;
	return "SELECT chunk_id FROM dyntable.chunk_status('$table') WHERE $condition";
}

sub dictionaries { return chunks($_[0], "format = 'dictionary'") }

# are_whole(NODE, NAME, TWIN, TABLE...): scans and lookups give the twin's rows, and verify is content.
sub are_whole
{
	my ($server, $name, $twin, @names) = @_;
	my $expected = digest($twin);
	my $checks = join '', map {
		my $scan = digest($_);
		my $lookups = digest("(SELECT * FROM $_ WHERE id = ANY (ARRAY(SELECT id FROM $twin)))");

		"SELECT '$_ differs' WHERE $scan <> $expected OR $lookups <> $expected;
		SELECT problem FROM dyntable.verify('$_');"
	} @names;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(query($server, $checks), '', $name);
}

sub becomes_true
{
	my ($condition, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok($node->poll_query_until('postgres', "SELECT $condition"), $name)
	  || diag run('TABLE dyntable.chunks');
}

sub crash_in
{
	my ($fault, $function, $table) = @_;
	my ($point, $skip) = split /:/, $fault;
	my $offset = -s $node->logfile;
	my ($status) = $node->psql('postgres',
		"SET dyntable.fault_injection = '$point:crash:$skip';" . on_each($function, $table));

	is($status, 2, "a crash at $fault in $function('$table')")
	  and $node->wait_for_log(qr/ready to accept connections/, $offset);
	return;
}

set_fault($node, $no_workers);
run(join '', $DOCUMENT_FUNCTION, 'CREATE TABLE twin (id int PRIMARY KEY, v text);',
	(map { create_in_format($_, $_, 'PRIMARY KEY', "min_data_ttl '0'") } @tables),
	start_afresh(@tables));
is( run(q{SELECT table_name, string_agg(DISTINCT format, ' '), bool_or(dictionary_id > 0)
		FROM dyntable.chunks GROUP BY 1 ORDER BY table_name::text}),
	<<~'ROWS' =~ s/\n\z//r, 'each table has its formats');
	column_hunks|columns hunks|
	columns|columns|
	hunks|hunks rows|
	packed|dictionary rows|t
	packed_hunks|dictionary hunks rows|t
	ROWS

# A flush writes its chunk, then the hunks.  compact() trains two dictionaries, merges, and
# then rewrites a chunk for its hunks' sake.  Each condition shows how far the job had come.
my $is_spent = "format = 'hunks' AND garbage_ratio > 0.5";
my $is_dictionary = "format = 'dictionary' AND chunk_id > :start";
for (
	[ 'chunk_mid_write:1', flush => 'packed_hunks', 'chunk_id > :start', 0 ],
	[ 'flush_before_manifest:0', flush => 'column_hunks', 'chunk_id > :start', 0 ],
	[ 'flush_after_manifest:0', flush => 'packed_hunks', 'chunk_id > :start', 2 ],
	[ 'chunk_mid_write:1', compact => 'packed', $is_dictionary, 0 ],
	[ 'compaction_before_manifest:0', compact => 'packed_hunks', $is_dictionary, 0 ],
	[ 'compaction_after_manifest:0', compact => 'packed_hunks', $is_dictionary, 2 ],
	[ 'chunk_mid_write:2', compact => 'hunks', $is_spent, 1 ],
	[ 'compaction_before_manifest:1', compact => 'column_hunks', $is_spent, 1 ],
	[ 'compaction_after_manifest:1', compact => 'hunks', "reason = 'hunks'", 2 ])
{
	my ($fault, $function, $table, $condition, $count) = @$_;
	my $start = run(start_afresh($table) . drift($table)
		  . ($function eq 'compact' ? on_each('flush', $table) : '')
		  . 'SELECT dyntable.generate_timestamp()');

	crash_in($fault, $function, $table);
	is(run("\\set start $start\nSELECT count(*) FROM (" . chunks($table, $condition) . ') c'),
		$count, 'it came at the intended step');
	are_whole($node, 'it changes no row', 'twin', $table);
}

run(start_afresh(@tables) . drift(@tables) . on_each('flush', @tables));
my $annexes = q{SELECT chunk_id, data_bytes, dictionary_id FROM dyntable.chunks
	WHERE format IN ('hunks', 'dictionary') ORDER BY 1};
my $before = run($annexes);
run('VACUUM FULL ' . join ', ', @tables);
is(run($annexes), $before, 'VACUUM FULL copies hunk chunks and dictionaries');
are_whole($node, 'and changes no row', 'twin', @tables);

# Truncating a file would wait for the standby's readers.
my $standby = start_standby($node, 'standby', conf => 'max_standby_streaming_delay = -1');
run(join '', (map { qq{ALTER TABLE "$_\$storage" SET (vacuum_truncate = off);} } @tables),
	'VACUUM twin');
replay($node, $standby);

# The cursors have read next to nothing when all their blocks are freed and used again.
my %readers = (primary => session($node), standby => session($standby));
my %orders = (up => 'id', down => 'id DESC');
my %owed = map { $_ => md5_hex(run("SELECT * FROM twin ORDER BY $orders{$_} OFFSET 1")) } keys %orders;
my $cursors = join '', 'BEGIN;', map {
	my $table = $_;
	map { "DECLARE ${table}_$_ NO SCROLL CURSOR FOR SELECT * FROM $table ORDER BY $orders{$_};
		FETCH ${table}_$_;" } keys %orders
} @tables;
$_->query_safe($cursors) for values %readers;

my $start = run('SELECT dyntable.generate_timestamp()');
run(on_each('compact', @tables));
is( run("SELECT string_agg(DISTINCT table_name || ' ' || reason, ', ') FROM dyntable.chunks
		WHERE chunk_id > $start AND (format, reason) IN (('hunks', 'hunks'), ('dictionary', 'dictionary'))"),
	'column_hunks hunks, hunks hunks, packed dictionary, packed_hunks dictionary, packed_hunks hunks',
	'hunks move and dictionaries are trained under open cursors');
my $session = pause_in($node, 'compaction_before_manifest', on_each('compact', 'packed_hunks'));
replay($node, $standby);
are_whole($standby, 'a standby reads during a compaction', 'twin', @tables);
resume($node, $session);
run(on_each('compact', @tables) x 2);
replay($node, $standby);
for my $server (sort keys %readers)
{
	for my $order (sort keys %orders)
	{
		is(md5_hex($readers{$server}->query_safe("FETCH ALL ${_}_$order")),
			$owed{$order}, "a cursor on the $server goes on $order $_")
		  for @tables;
	}
	$readers{$server}->quit;
}
are_whole($standby, 'a standby reads afterwards', 'twin', @tables);
$standby->stop;

run(join '', map { qq{ALTER TABLE "$_\$storage" RESET (vacuum_truncate); DELETE FROM $_;} } @tables);
run(on_each('compact', @tables));
is(run("SELECT DISTINCT format FROM dyntable.chunks"), 'dictionary', 'only dictionaries outlast the rows');

# No chunk needs the dictionary that the flush has chosen, so training frees it.
run('TRUNCATE twin;' . upsert('twin', $round, 1, 100) . upsert('packed', $round, 1, 100));
my $chosen = run(dictionaries('packed')) =~ s/\n/, /gr;
my $is_listed = 'EXISTS (' . dictionaries('packed') . " AND chunk_id IN ($chosen))";
$session = pause_in($node, 'flush_before_manifest', on_each('flush', 'packed'));
run("SET dyntable.write_buffer_size = '64kB';"
	  . join('', map { upsert($_, 0, 101, 600) } qw(twin packed))
	  . 'SELECT count(*) FROM packed');
becomes_true("NOT $is_listed", 'a dictionary is freed while a flush is using it');
set_fault($node, $no_workers);
$session->query_safe('SELECT');
is(run("SELECT $is_listed"), 't', 'the flush lists it again');
are_whole($node, 'and its rows can be read', 'twin', 'packed');
resume($node, $session);

run(join '', 'DELETE FROM packed;',
	(map { "ALTER TABLE $_ RESET (dictionary_compression);" } grep { /packed/ } @tables),
	on_each('compact', 'packed'));
becomes_true('NOT EXISTS (TABLE dyntable.chunks)', 'dictionaries go once they are turned off');
run(on_each('compact', @tables));
becomes_true('max(disk_bytes) <= 128 * 1024 FROM dyntable.tables', 'no disk space has leaked');

# The workers alone, for sorted tables and for a queue.
my @trained = qw(plain hunked queue);
my @eager = ("min_data_ttl '0'", "max_obsolete_timestamp_ratio '0.2'",
	"dynamic_store_auto_flush_period '50 ms'");
run(join '', 'TRUNCATE twin;', (map { "DROP TABLE $_;" } @tables),
	create_in_format('plain', 'packed', 'PRIMARY KEY', @eager),
	create_in_format('hunked', 'packed_hunks', 'PRIMARY KEY', @eager),
	create_in_format('queue', 'packed_hunks', '', @eager));
for my $shape (1, 2)
{
	$start = run('SELECT dyntable.generate_timestamp()');
	run(join '', (map { upsert($_, $shape, 1, 600) } qw(twin plain hunked)),
		"SELECT FROM dyntable.trim('queue', 0, 600 * ($shape - 1));",
		'INSERT INTO queue SELECT * FROM twin ORDER BY id');
	becomes_true(
		"count(*) = 3 FROM dyntable.tables t WHERE journal_bytes = 0
			AND (SELECT min(chunk_id) > $start AND bool_or(dictionary_id > 0)
					AND sum(data_bytes) FILTER (WHERE format <> 'dictionary')
						< (SELECT sum(length(v)) / 6 FROM twin)
				FROM dyntable.chunk_status(t.table_name))",
		"workers train dictionaries for shape $shape, use them, and free all that is older");
	are_whole($node, 'and change no row', 'twin', @trained);
}

# A third of the cache may be resident.
my %resident = (
	stored_rows => [ 'packed', 'compressed' ],
	decoded_rows => [ 'packed', 'uncompressed' ],
	stored_columns => [ 'columns', 'compressed' ],
	decoded_columns => [ 'columns', 'uncompressed' ]);
my @resident = sort keys %resident;
run(join '', 'TRUNCATE twin;', upsert('twin', 1, 1, 300),
	(map {
		create_in_format($_, $resident{$_}[0], 'PRIMARY KEY', "in_memory_mode '$resident{$_}[1]'",
			"block_size '4kB'") . "INSERT INTO $_ TABLE twin;"
	} @resident),
	q{CREATE TABLE large (id int PRIMARY KEY, v text) USING dyntable
		WITH (in_memory_mode = uncompressed, block_size = '16kB');
	CREATE VIEW large_twin AS SELECT g AS id, repeat(md5(g::text), 100) AS v
		FROM generate_series(1, 2500) g;
	INSERT INTO large TABLE large_twin;
	CREATE TABLE splintered (id int PRIMARY KEY, v int) USING dyntable
		WITH (in_memory_mode = uncompressed, optimize_for = scan, row_index_stride = 16);
	INSERT INTO splintered SELECT g, hashint4(g) FROM generate_series(1, 10000) g;},
	on_each('flush', 'large', 'splintered'), on_each('compact', @resident));

# The pages that a scan and some lookups take from the storage relation, beyond an empty search's.
sub pages_read
{
	my ($table) = @_;
	my $count = "SELECT pg_stat_get_xact_blocks_fetched('$table\$storage'::regclass)";
	my ($first, $last) = split /\n/, run(
		"BEGIN; SELECT FROM $table WHERE id = 0; $count;
		SELECT FROM $table WHERE v LIKE '%x' OR id % 1000 = 0;
		SELECT FROM $table WHERE id IN (7, 150, 299) AND v LIKE '%x'; $count");

	return $last - $first;
}

set_fault($node, 'preload_after_chunks:error');
$node->restart;
becomes_true("count(*) = 4 FROM dyntable.tables WHERE is_in_memory AND last_error ~ 'preload'",
	'workers load in-memory tables after a restart');
set_fault($node, '');
is(pages_read($_), 0, "$_ is read from the cache alone") for @resident;

is(run("SELECT is_in_memory FROM dyntable.tablet_status('$_')"), 'f', "$_ does not fit")
  for qw(large splintered);
are_whole($node, 'such a table is read as any other', 'large_twin', 'large');
cmp_ok(pages_read('large'), '>', 0, 'from its pages');
is(pages_read($_), 0, "$_ has stayed in the cache") for @resident;
are_whole($node, 'in-memory tables have their rows', 'twin', @resident);

done_testing();
