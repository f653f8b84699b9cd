# Damage gives XX001 and never a wrong row; verify() finds it; salvage() drops no more than
# it must, and reports every key that may have changed.  With page checksums and without.
use strict;
use warnings;

use DynFaults;
use DynFormats;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my ($MANIFEST, $JOURNAL, $CHUNK, $ANNEX) = (2, 3, 4, 6);
my $PAYLOAD_START = 48;
my $rows = 3000;
my $rows_per_block = 110;
my $insert = "INSERT INTO @ SELECT g, md5(g::text) FROM generate_series(1, $rows) g";

sub flush { return "SELECT dyntable.flush('$_[0]');" }

# Under these options, a chunk of documents has several stripes.
my $stripes = "optimize_for = scan, row_index_stride = 64, desired_chunk_size = '128kB'";
my $rows_per_stripe = 800;
my $hunks = "ALTER v OPTIONS (ADD max_inline_hunk_size '100B')";

# documents(TABLE, CHANGES, FIRST, LAST): alters the table, and flushes rows in the new format.
sub documents
{
	my ($table, $changes, $first, $last) = @_;

	return "ALTER TABLE $table $changes;" . on_twins(
		$table, "INSERT INTO @ SELECT g, document(1, g) FROM generate_series($first, $last) g
			ON CONFLICT (id) DO UPDATE SET v = excluded.v || '!'") . flush($table);
}

sub trained
{
	my ($table, @changes) = @_;

	return documents($table, join(', ', 'SET (dictionary_compression = on)', @changes), 1, 300)
	  . "SELECT dyntable.compact('$table');";
}

# SQL that fills a pair of tables.
my %fill = (
	chunk => sub { on_twins($_[0], $insert) . flush(@_) },
	load => sub {
		"SET dyntable.write_buffer_size = '64kB';" . on_twins($_[0], $insert)
		  . 'RESET dyntable.write_buffer_size;' . flush(@_);
	},
	bulk => sub {
		my ($table) = @_;

		on_twins($table, $insert) . flush($table)
		  . on_twins($table, 'UPDATE @ SET v = md5(v)') =~ s/COMMIT;/PREPARE TRANSACTION 'bulk';/r
		  . "COMMIT PREPARED 'bulk';" . flush($table);
	},
	overlaid => sub {
		on_twins($_[0], $insert) . flush(@_)
		  . on_twins($_[0], 'UPDATE @ SET v = md5(v); DELETE FROM @ WHERE id % 3 = 0')
		  . flush(@_);
	},
	large => sub {
		on_twins($_[0], q{INSERT INTO @ SELECT g, repeat(md5(g::text), 70000)
			FROM generate_series(1, 5) g}) . flush(@_);
	},
	journal => sub {
		my ($table) = @_;

		on_twins($table, $insert) . flush($table) . join '',
		  map { on_twins($table, "UPDATE @ SET v = repeat(v, 10) WHERE id / 5 = $_") } 1 .. 40;
	},
	stripes => sub { documents($_[0], "SET ($stripes)", 1, $rows) },
	hunks => sub { documents($_[0], $hunks, 1, 300) },
	dropped_hunks => sub {
		my ($table) = @_;

		"ALTER TABLE $table ADD w text OPTIONS (max_inline_hunk_size '100B');"
		  . "INSERT INTO $table SELECT g, md5(g::text), document(1, g) FROM generate_series(1, 300) g;"
		  . flush($table) . "ALTER TABLE $table DROP w; INSERT INTO ${table}_twin TABLE $table;";
	},
	tablets => sub {
		"SELECT dyntable.reshard('$_[0]', 120, uniform => true, min_key => 1, max_key => $rows);"
		  . on_twins($_[0], $insert) . flush(@_);
	},
	packed => sub { trained(@_) },
	packed_hunks => sub { trained($_[0], $hunks) },
	formats => sub {
		my ($table) = @_;

		trained($table) . documents($table, $hunks, 250, 400)
		  . documents($table, "SET ($stripes), RESET (dictionary_compression)", 350, 500)
		  . on_twins($table, 'DELETE FROM @ WHERE id % 7 = 0');
	},);

# Where each file's dictionaries start: the one that its chunks use, and the other.
my %dictionaries;

# The blocks of the journal, or of the newest manifest, chunk or annex, in order, going by their labels.
sub blocks_of
{
	my ($file, $kind) = @_;
	my @pages = sort { $a->[1] <=> $b->[1] || $a->[2] <=> $b->[2] }
	  grep { $_->[3] == $kind }
	  map { [ $_, unpack 'x32 Q L L', read_block($file, $_) ] }
	  0 .. (-s $file) / $BLOCK_SIZE - 1;

	return map { $_->[0] } grep { $kind == $JOURNAL || $_->[1] == $pages[-1][1] } @pages;
}

sub payload_end { return unpack 'x12 S', read_block(@_) }

# These damage a block, and return it.
sub flip
{
	my ($file, $block, $offset) = @_;

	write_bytes($file, $block * $BLOCK_SIZE + $offset,
		substr(read_block($file, $block), $offset, 1) ^ "\x10");
	return $block;
}

sub overwrite
{
	my ($file, $block, $bytes) = @_;

	write_bytes($file, $block * $BLOCK_SIZE, $bytes // "\0" x $BLOCK_SIZE);
	return $block;
}

sub chunk_block { return (blocks_of($_[0], $CHUNK))[ $_[1] ] }

sub annex_block { return (blocks_of($_[0], $ANNEX))[ $_[1] ] }

# Those of records that were flushed come first.
sub journal_block { return (blocks_of($_[0], $JOURNAL))[ $_[1] ] }

# Flips the byte that lies this far before the end of the newest chunk.
sub flip_from_end
{
	my ($file, $distance) = @_;

	for my $block (reverse blocks_of($file, $CHUNK))
	{
		my $size = payload_end($file, $block) - $PAYLOAD_START;

		return flip($file, $block, $PAYLOAD_START + $size - $distance) if $distance <= $size;
		$distance -= $size;
	}
	die 'the chunk is too short';
}

# As a later release would, in a manifest that fits the metapage.
sub set_feature
{
	my ($file) = @_;
	my ($identity, $manifest) = unpack "x$PAYLOAD_START x8 a16 x12 a*",
	  substr(read_block($file, 0), 0, payload_end($file, 0));

	substr($manifest, 0, 1, "\x10");
	write_bytes($file, $PAYLOAD_START + 32, pack('V', crc32c($identity . $manifest)) . $manifest);
	return;
}

# Name => contents, damage, the part that messages name, and the most rows it may cost.
my %cases = (
	bit => [ 'chunk', sub { flip($_[0], chunk_block($_[0], 5), 4000) }, 'chunk', $rows_per_block ],
	head => [ 'chunk', sub { flip($_[0], chunk_block($_[0], 0), 49) }, 'chunk', $rows_per_block ],
	zeroes => [ 'chunk', sub { overwrite($_[0], chunk_block($_[0], 5)) }, 'chunk', 4 * $rows_per_block ],
	misplaced => [
		'chunk',
		sub { overwrite($_[0], chunk_block($_[0], 5), read_block($_[0], chunk_block($_[0], 8))) },
		'chunk', 4 * $rows_per_block
	],
	cut => [
		'chunk',
		sub { my $block = chunk_block($_[0], -3); truncate $_[0], $block * $BLOCK_SIZE; $block },
		'chunk', 6 * $rows_per_block
	],
	root => [ 'chunk', sub { flip_from_end($_[0], 12) }, 'chunk', 0 ],
	filter => [ 'chunk', sub { flip_from_end($_[0], 1000) }, 'chunk', 0 ],
	loaded => [ 'load', sub { flip($_[0], chunk_block($_[0], 0), 100) }, 'chunk', $rows_per_block ],
	bulk => [ 'bulk', sub { flip($_[0], chunk_block($_[0], 5), 4000) }, 'chunk', $rows_per_block ],
	newer => [ 'overlaid', sub { flip($_[0], chunk_block($_[0], 5), 4000) }, 'chunk', 2 * $rows_per_block ],
	large => [ 'large', sub { flip($_[0], chunk_block($_[0], 2), 4000) }, 'chunk', 1 ],
	record => [ 'journal', sub { flip($_[0], journal_block($_[0], -4), 4000) }, 'journal', 5 ],
	hole => [
		'journal',
		sub { overwrite($_[0], journal_block($_[0], -4)); overwrite($_[0], journal_block($_[0], -5)) },
		'journal', 60
	],
	meta => [ 'journal', sub { flip($_[0], 0, 90) }, 'metapage|manifest', 0 ],
	meta_zeroes => [ 'overlaid', sub { overwrite($_[0], 0) }, 'metapage', 0 ],
	meta_loaded => [ 'load', sub { overwrite($_[0], 0) }, 'metapage', 0 ],
	meta_bulk => [ 'bulk', sub { overwrite($_[0], 0) }, 'metapage', 0 ],
	meta_and_chunk => [
		'chunk', sub { overwrite($_[0], chunk_block($_[0], 5)); overwrite($_[0], 0) },
		'metapage', 4 * $rows_per_block
	],
	meta_formats => [ 'formats', sub { overwrite($_[0], 0) }, 'metapage', 0 ],
	manifest => [ 'tablets', sub { flip($_[0], (blocks_of($_[0], $MANIFEST))[0], 4000) }, 'manifest', 0 ],
	stripe => [ 'stripes', sub { flip($_[0], chunk_block($_[0], 5), 4000) }, 'chunk', $rows_per_stripe ],
	stripe_zeroes => [ 'stripes', sub { overwrite($_[0], chunk_block($_[0], 5)) }, 'chunk', 2 * $rows_per_stripe ],
	stripe_root => [ 'stripes', sub { flip_from_end($_[0], 12) }, 'chunk', 0 ],
	hunk => [ 'hunks', sub { flip($_[0], annex_block($_[0], 5), 4000) }, 'chunk', 1 ],
	hunk_zeroes => [ 'hunks', sub { overwrite($_[0], annex_block($_[0], 5)) }, 'chunk', 15 ],
	dropped_hunk => [ 'dropped_hunks', sub { flip($_[0], annex_block($_[0], 5), 4000) }, 'chunk', 0 ],
	dropped_hunk_zeroes => [ 'dropped_hunks', sub { overwrite($_[0], annex_block($_[0], 5)) }, 'chunk', 0 ],
	dictionary => [ 'packed', sub { flip($_[0], $dictionaries{ $_[0] }[0], 1000) }, 'chunk', 300 ],
	hunk_dictionary => [ 'packed_hunks', sub { flip($_[0], $dictionaries{ $_[0] }[0], 1000) }, 'chunk', 300 ],
	spare_dictionary => [ 'packed', sub { flip($_[0], $dictionaries{ $_[0] }[1], 1000) }, 'chunk', 0 ],);

srand 20_260_101;
for my $number (1 .. 6)
{
	$cases{"random_$number"} = [
		'overlaid',
		sub {
			my @blocks = blocks_of($_[0], $CHUNK);
			my $block = $blocks[ rand @blocks ];

			flip($_[0], $block, 24 + int rand(payload_end($_[0], $block) - 24));
		},
		'chunk', 6 * $rows_per_block
	];
}

sub check_case
{
	my ($node, $table, $block, $part, $max_changed, $is_exact) = @_;
	my $names = qr/(?:$part)(?: \d+)? of dynamic table "$table" is damaged/;
	my $place = $part =~ /meta|manifest/ ? '' : $is_exact ? " in block $block\\b" : ' in block \d+';
	my ($status, $same, $errors) = $node->psql('postgres',
		"\\set VERBOSITY verbose\nSELECT " . digest($table) . ' = ' . digest("${table}_twin"));

	ok($same eq 't' || $errors =~ /XX001: .*$names$place/, 'a scan is right or names the damage')
	  or diag $errors;
	like($node->safe_psql('postgres', "SELECT problem FROM dyntable.verify('$table')"),
		qr/\A.*$names$place.*\z/, 'verify() finds it');

	my ($foretold, $ranges, $changed, $unreported, $problems, $recovers) = split /\|/,
	  $node->safe_psql('postgres', <<~"SQL");
		SET client_min_messages = warning;
		CREATE TEMP TABLE foretold AS SELECT * FROM dyntable.salvage('$table', dry_run => true);
		CREATE TEMP TABLE lost AS SELECT * FROM dyntable.salvage('$table');
		CREATE TEMP TABLE changed AS
			SELECT id FROM $table t FULL JOIN ${table}_twin h USING (id) WHERE t.v IS DISTINCT FROM h.v;
		INSERT INTO $table VALUES (0, 'new');
		DO \$\$ BEGIN PERFORM dyntable.compact('$table'); END \$\$;
		SELECT ARRAY(SELECT f::text FROM foretold f) = ARRAY(SELECT l::text FROM lost l),
			(SELECT count(*) FROM lost), (SELECT count(*) FROM changed),
			(SELECT count(*) FROM changed WHERE NOT EXISTS (SELECT FROM lost
				WHERE id >= coalesce(btrim(min_key, '()')::int, id)
					AND id <= coalesce(btrim(max_key, '()')::int, id))),
			(SELECT count(*) FROM dyntable.verify('$table')),
			(SELECT v FROM $table WHERE id = 0);
		SQL

	is($foretold, 't', 'a dry run foretells the report');
	is($unreported, 0, 'every changed key is reported');
	cmp_ok($changed, '<=', $max_changed, 'little is lost');
	is($ranges, $max_changed == 0 && $part eq 'chunk' ? 0 : 1, 'the number of ranges')
	  if $table !~ /^random/;
	is("$problems $recovers", '0 new', 'the table is sound, and takes writes');
	return;
}

# The session knows where the cache has the chunk's key filter, which a new manifest lacks.
sub check_interrupted_salvage
{
	my ($node, $file) = @_;
	my $session = $node->background_psql('postgres');

	$session->query_safe(<<~'SQL');
		CREATE FUNCTION pg_temp.look_up(wanted int) RETURNS text LANGUAGE plpgsql AS $$
		BEGIN
			RETURN (SELECT count(*) FROM interrupted WHERE id = wanted);
		EXCEPTION WHEN data_corrupted THEN
			RETURN 'damaged';
		END $$
		SQL
	my $answers = 'SELECT DISTINCT pg_temp.look_up(g) FROM generate_series(1, 100) g';

	is($session->query_safe($answers), 1, 'a session looks keys up');

	# The metapage has to leave shared buffers.
	$node->safe_psql('postgres', "CREATE UNLOGGED TABLE filler (v text) USING heap WITH (fillfactor = 10);
		INSERT INTO filler SELECT repeat('x', 1000) FROM generate_series(1, 1500)");
	overwrite($file, 0);
	like(
		sql_error($node, "SET dyntable.fault_injection = 'manifest_before_swap:error';
			SELECT dyntable.salvage('interrupted')"),
		qr/fault injected/, 'a salvage stops after it has made up a manifest');
	is($session->query_safe($answers), 'damaged', 'the session then takes no key for absent');
	$session->quit;
	$node->safe_psql('postgres', "SELECT dyntable.salvage('interrupted')");
	is_whole($node, 'interrupted', 'a second salvage finishes the work');
	return;
}

# The bit is worth years in the end of the lease.
sub check_clock
{
	my ($node) = @_;
	my $file = $node->data_dir . '/'
	  . $node->safe_psql('postgres', "CREATE ROLE bystander; SELECT pg_relation_filepath('dyntable.clock')");
	my $before = $node->safe_psql('postgres', 'SELECT dyntable.generate_timestamp()');
	my $salvage = "SELECT * FROM dyntable.salvage('dyntable.clock'";
	my $write = on_twins('sound', "INSERT INTO @ VALUES (0, 'new')");
	my $damaged = qr/XX001: relation "dyntable.clock" is damaged.*salvage\('dyntable.clock'\)/s;

	$node->stop;
	flip($file, 0, $PAYLOAD_START + 15);
	$node->start;
	like(sql_error($node, $write), $damaged, 'a damaged clock stops writes');
	like(sql_error($node, "SELECT dyntable.salvage('sound', true)"), $damaged, 'and is not blamed on a table');
	like(sql_error($node, "SET ROLE bystander; $salvage)"), qr/42501: must be owner of table clock/,
		'only its owner salvages it');
	like(sql_error($node, "$salvage, true); $write"), qr/no row is lost.*$damaged/s, 'a dry run leaves it');
	is($node->safe_psql('postgres', "$salvage); $write; SELECT dyntable.generate_timestamp()
			BETWEEN $before + 1 AND dyntable.from_timestamptz(clock_timestamp() + '1 min')"),
		't', 'after a salvage, timestamps go on from the present');
	is_whole($node, 'sound', 'and writes count');
	return;
}

for my $checksums ('on', 'off')
{
	my $node = start_node("checksums_$checksums", conf => 'shared_buffers = 1MB');
	my @names = sort keys %cases;
	my @hopeless = map { ("dropped_$_", "emptied_$_") } qw(meta record);
	my (%files, %blocks);

	$node->safe_psql('postgres', join '', $DOCUMENT_FUNCTION,
		(map { create_twins($_) . $fill{ $cases{$_}[0] }->($_) } @names),
		(map { create_twins($_) . $fill{journal}->($_) } @hopeless),
		(map { create_twins($_) . $fill{chunk}->($_) } qw(future featured sound interrupted)));
	$files{$_} = storage_file($node, $_) for @names, @hopeless, qw(future featured sound interrupted);
	$dictionaries{ $files{$_} } = [
		split /\n/, $node->safe_psql('postgres', "WITH c AS (SELECT * FROM dyntable.chunk_status('$_'))
			SELECT first_block FROM c WHERE format = 'dictionary'
			ORDER BY chunk_id IN (SELECT dictionary_id FROM c) IS NOT TRUE") ]
	  for grep { /dictionary/ } @names;
	$node->stop;
	system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir) if $checksums eq 'off';

	$blocks{$_} = $cases{$_}[1]->($files{$_}) for @names;
	$cases{s/^[a-z]+_//r}[1]->($files{$_}) for @hopeless;
	flip($files{future}, 0, $PAYLOAD_START + 4) if $checksums eq 'off';
	set_feature($files{featured}) if $checksums eq 'off';
	flip($files{sound}, journal_block($files{sound}, 0), 100);
	$node->start;

	is($node->safe_psql('postgres', "SELECT v FROM $_ WHERE id IN (1, 2999)"),
		$node->safe_psql('postgres', "SELECT v FROM ${_}_twin WHERE id IN (1, 2999)"),
		"the rest of a damaged chunk can be read: $_")
	  for qw(bit stripe stripe_zeroes hunk);
	is($node->safe_psql('postgres', 'SELECT count(id) FROM hunk_zeroes'),
		300, 'a query that needs no hunk does not meet their damage');
	is( $node->safe_psql('postgres', q{SELECT string_agg(table_name::text, ' ' ORDER BY 1)
			FROM dyntable.tables WHERE table_name::text IN ('meta', 'record', 'sound')
				AND last_error ~ 'is damaged' AND last_error_time IS NOT NULL}),
		'meta record',
		'the view lists tables that cannot be read');
	like(sql_error($node, 'SELECT count(*) FROM dyntable.chunks'),
		qr/\A(?!.*ERROR).*WARNING:  XX001: .*"meta"/s, 'the view of chunks warns of them');

	for my $table (@names)
	{
		# Our own checksum covers a chunk's block, which may start a page earlier.  A cut
		# takes several.
		my $is_exact = $table ne 'cut'
		  && ($checksums eq 'on' || $table =~ /zeroes|misplaced|record|hole/);

		subtest "$table, checksums $checksums" => sub {
			check_case($node, $table, $blocks{$table}, @{ $cases{$table} }[ 2, 3 ], $is_exact);
		};
	}

	for my $part (qw(meta record))
	{
		$node->safe_psql('postgres', "DROP TABLE dropped_$part;"
			  . on_twins("emptied_$part", "TRUNCATE @; INSERT INTO @ VALUES (1, 'new')"));
		is_whole($node, "emptied_$part", "DROP and TRUNCATE work after damage to a $part");
	}

	is($node->safe_psql('postgres', "SELECT count(*) FROM dyntable.salvage('sound')"),
		0, 'damage to a free page costs nothing');
	is_whole($node, 'sound', 'salvage leaves a sound table alone');

	if ($checksums eq 'off')
	{
		like(sql_error($node, $_), qr/0A000: dynamic table "future" has unknown format version 17/,
			"an unknown format is refused: $_")
		  for 'TABLE future', "SELECT dyntable.salvage('future')";
		like(sql_error($node, $_), qr/0A000: dynamic table "featured" has unknown format features 0x10/,
			"so is an unknown feature: $_")
		  for 'TABLE featured', "SELECT dyntable.salvage('featured')";
	}
	else
	{
		check_interrupted_salvage($node, $files{interrupted});
	}

	check_clock($node);

	my $digests = 'SELECT ' . join ', ', map { digest($_) } @names;
	my $before = $node->safe_psql('postgres', $digests);

	$node->stop('immediate');
	$node->start;
	is($node->safe_psql('postgres', $digests), $before, 'the repairs survive a crash');
	$node->stop;
	command_ok([ 'pg_checksums', '--check', $node->data_dir ], 'no bad page is left')
	  if $checksums eq 'on';
}

done_testing();
