# Each set of files in test/stored, which an earlier build wrote, can be read and written, and
# its dump restored.  The judge is heap tables that have been through the same statements.
use strict;
use warnings;

use Config;
use DynTest;
use File::Basename qw(basename);
use File::Copy qw(copy);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'the stored pages are little-endian' if $Config{byteorder} !~ /^1234/;

# The set in hand, its folder and its server; and its tables, each with its key.
my ($set, $folder, $node, %keys);

END
{
	diag 'If the format or the SQL was changed on purpose, and the set is not released yet, '
	  . "run \"test/stored/make $set\". See docs/releasing.md."
	  if $set && ($? || !Test::More->builder->is_passing);
}

sub sql { return $node->safe_psql($_[1] // 'postgres', $_[0]); }

sub run_scripts
{
	my ($schema, $is_dynamic, @names) = @_;

	sql(
		join "\n",
		"CREATE SCHEMA IF NOT EXISTS $schema; SET search_path = $schema;",
		"\\set dynamic $is_dynamic", '\set writes ' . (1 - $is_dynamic), '\set stores 0',
		map { slurp_file("$folder/$_.sql") } @names);
	return;
}

# As pg_upgrade does, puts under empty tables the files and their commit log, and moves the
# counters beyond their XIDs and LSNs.  The file of dyntable.clock does that for timestamps.
sub adopt_files
{
	my %paths = split /[|\n]/, sql(slurp_file('test/stored/files.sql'));
	my $data = $node->data_dir;

	$node->stop;
	for my $file (glob "$folder/relations/*")
	{
		my $path = $paths{ basename $file } or die "no relation is there for $file";

		copy($file, "$data/$path") or die "could not copy $file: $!";
	}
	copy("$folder/pg_xact", "$data/pg_xact/0001") or die "could not copy pg_xact: $!";
	system_or_bail(qw(pg_resetwal --epoch 7 --next-transaction-id), 2 << 20,
		qw(--next-wal-file 000000010000000100000000 -D), $data);
	$node->start;
	return;
}

# differences(LABEL => [QUERY, THE TWIN'S QUERY], ...): SQL that shows a few of them.
sub differences
{
	my (%queries) = @_;

	return join '', map {
		"WITH a AS (SELECT row_::text FROM ($queries{$_}[0]) row_),
			b AS (SELECT row_::text FROM ($queries{$_}[1]) row_)
		(SELECT '$_ has', left(row_, 300) FROM (TABLE a EXCEPT ALL TABLE b) d LIMIT 3) UNION ALL
		(SELECT '$_ lacks', left(row_, 300) FROM (TABLE b EXCEPT ALL TABLE a) d LIMIT 3) UNION ALL
		SELECT '$_', 'has an empty twin' WHERE NOT EXISTS (TABLE b);"
	} sort keys %queries;
}

sub scan_differences
{
	my ($schema) = @_;

	return differences(map { $_ => [ "TABLE public.$_", "TABLE $schema.$_" ] } keys %keys);
}

# Finds each row of the twin by itself.
sub one_by_one
{
	my ($table, $columns) = @_;
	my $equal = join ' AND ', map { "found.$_ = twin.$_" } split /, */, $columns;
	my $query = "SELECT found.* FROM present.$table twin,
		LATERAL (SELECT * FROM %s.$table found WHERE $equal OFFSET 0) found";

	return "$table by $columns" => [ map { sprintf $query, $_ } qw(public present) ];
}

sub check_contents
{
	is( sql("SELECT string_agg(DISTINCT format, ' ' ORDER BY format) FROM dyntable.chunks"),
		'columns dictionary hunks rows',
		"$set has every kind of chunk");
	is( sql("SELECT string_agg(DISTINCT e, ', ' ORDER BY e)
			FROM dyntable.columns, string_to_table(encoding, ', ') e"),
		'bit packing, byte planes, constant, decimal, delta, dictionary, nibbles, plain, '
		  . 'run length, sparse, stripe dictionary',
		"$set has every encoding");
	is(sql("SELECT EXISTS (SELECT FROM dyntable.$_->[1])"), 't', "$set has $_->[0]")
	  for (
		[ 'a tombstone', 'chunks WHERE tombstone_count > 0' ],
		[ 'a packed chunk', "chunks WHERE format = 'rows' AND dictionary_id IS NOT NULL" ],
		[ 'a packed hunk', "chunks WHERE format = 'hunks' AND dictionary_id IS NOT NULL" ],
		[ 'a bulk chunk', "chunks WHERE origin = 'load' AND pending_xid IS NULL" ],
		[ 'a pending chunk', 'chunks WHERE pending_xid IS NOT NULL' ],
		[ 'views of a chunk', 'chunks GROUP BY table_name, chunk_id HAVING count(*) > 100' ],
		[ 'a journal of several pages', 'tables WHERE journal_bytes > 16384' ]);
	return;
}

sub check_tables
{
	my ($when) = @_;

	is(sql(scan_differences('present')), '', "$set $when: scans");
	is(sql(differences(map { one_by_one($_, $keys{$_}) } grep { $keys{$_} } keys %keys)),
		'', "$set $when: lookups");
	is(sql(differences(map { one_by_one('columns_none', $_) } qw(wide price tenths digits rising))),
		'', "$set $when: statistics and Bloom filters");
	is(sql('SELECT table_name, v.* FROM dyntable.tables, dyntable.verify(table_name) v'),
		'', "$set $when: verify finds nothing");
	like(($node->psql('postgres', 'TABLE overflowed'))[2],
		qr/ERROR.*\b60000\b/s, "$set $when: an overflow keeps its total");
	return;
}

sub check_past
{
	chomp(my $timestamp = slurp_file("$folder/timestamp"));
	sql("ALTER TABLE past.$_ DROP narrow, ADD added text DEFAULT 'old'") for qw(rows_lz4 columns_lz4);
	is(sql("SET dyntable.read_timestamp = $timestamp;" . scan_differences('past')),
		'', "$set: the past");
	return;
}

sub check_indexes
{
	for (
		[ 'indexed_email_key', 'indexed', "email = 'new12'" ],
		[ 'indexed_covering', 'indexed', "opened > '2020-01-03'" ],
		[ 'indexed_partial', 'indexed', "upper(email) = 'USER20' AND balance > 20" ],
		[ 'indexed_elements', 'indexed', "tags && '{t1, t9}'" ],
		[ 'expiring_code_key', 'expiring', 'code < 5' ],
		[ 'aging_code_key', 'aging', 'code < 0' ])
	{
		my ($index, $table, $condition) = @$_;
		my $force = "SET dyntable.force_index = $index;";
		my @queries = map { "SELECT * FROM $_.$table WHERE $condition" } qw(public present);

		like(sql("$force EXPLAIN $queries[0]"), qr/$index/, "$set: $index is used");
		is(sql($force . differences($table => \@queries)), '', "$set: $index finds its rows");
	}
	return;
}

sub check_queue
{
	my ($database, $where) = @_;

	is( sql(<<'SQL', $database),
SELECT consumer, vital, tablet_index, next_offset FROM dyntable.consumers ORDER BY 1, 3;
SELECT producer, epoch, sequence_number FROM dyntable.producers
SQL
		"idle|f|0|0\nidle|f|1|0\nreader|t|0|12\nreader|t|1|25\nwriter|1|11",
		"$set: the queue has its consumers and its producer in the $where");
	return;
}

sub check_dump
{
	sql(slurp_file("$folder/dump.sql"), 'restored');
	is(sql(scan_differences('present'), 'restored'), '', "$set: the dump has the rows");
	check_queue('restored', 'dump');
	return;
}

# New versions go on top of the old, are replayed with them after a crash, and are merged.
sub check_writes
{
	sql("SET search_path = $_;" . <<'SQL') for qw(public present);
UPDATE counters SET total = total + 1, seen = id;
UPDATE indexed SET email = email || '.' WHERE id % 3 = 0;
UPDATE packed SET body = body || '.' WHERE id % 20 = 0;
UPDATE loaded SET body = 'free again' WHERE id = 1;
DELETE FROM sharded WHERE id % 7 = 0;
DELETE FROM columns_zstd WHERE id % 7 = 0;
INSERT INTO queue ("$tablet_index", n) VALUES (0, 62);
SQL
	sql('SET search_path = present; CALL finish_twins()');
	$node->stop('immediate');
	$node->append_conf('postgresql.conf', 'max_worker_processes = 8');
	$node->start;
	check_tables('written to');
	sql('SELECT dyntable.compact(table_name) FROM dyntable.tables');
	check_tables('compacted');
	return;
}

for my $archive (glob 'test/stored/*.tar.xz')
{
	$set = basename($archive, '.tar.xz');
	$folder = PostgreSQL::Test::Utils::tempdir;
	system_or_bail('tar', '-x', '-f', $archive, '-C', $folder);

	# Workers would change the files before they are looked at.
	$node = start_node($set, conf => 'max_worker_processes = 0');
	run_scripts('present', 0, qw(first second));
	sql('CREATE DATABASE restored TEMPLATE postgres', 'template1');
	run_scripts('past', 0, qw(first));
	run_scripts('public', 1, qw(first second));
	%keys = split /[|\n]/, sql(<<'SQL'), -1;
SELECT ftrelid::regclass,
	(SELECT option_value FROM pg_options_to_table(ftoptions) WHERE option_name = 'key')
FROM pg_foreign_table WHERE ftrelid <> 'overflowed'::regclass
SQL
	adopt_files();

	check_contents();
	check_tables('as stored');
	check_past();
	check_indexes();
	check_queue('postgres', 'files');
	check_dump();
	check_writes();
	$node->stop;
}

done_testing();
