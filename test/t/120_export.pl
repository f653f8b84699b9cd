# dyntable export.  Parquet and ORC need a build with Arrow, and a Python with pyarrow in
# DYNTABLE_PYARROW.
use strict;
use warnings;

use Cwd qw(getcwd);
use DynTest;
use File::Basename qw(dirname);
use File::Path qw(make_path);
use IO::Handle;
use IPC::Run;
use JSON::PP;
use List::Util qw(first);
use POSIX qw(_exit);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('primary');
my $reader = getcwd() . '/test/clients/read_back.py';
my $program = first { -x } map { "$_/dyntable" } split /:/, $ENV{PATH};
my $folder = PostgreSQL::Test::Utils::tempdir;

$ENV{PGPORT} = $node->port;
$ENV{PGDATABASE} = 'postgres';

sub sql { return $node->safe_psql('postgres', $_[0]); }

# Returns the exit status, the output and the errors.
sub run
{
	my (@command) = @_;
	my ($output, $errors);

	IPC::Run::run(\@command, '>', \$output, '2>', \$errors);
	return ($?, $output, $errors);
}

# Returns the file's path.
sub export
{
	my ($table, $name, @options) = @_;
	my ($status, $output, $errors) =
	  run($program, 'export', '--table', $table, @options, "$folder/$name");

	like("$status $errors$output", qr/^0 exported \d+ rows? of .* to \Q$folder\E\/\Q$name\E\n\z/,
		"exports $table to $name @options");
	return "$folder/$name";
}

sub listing { return join ' ', map { "$_:" . -s } grep { -f } glob "$folder/* $folder/.*"; }

sub fails
{
	my ($pattern, @command) = @_;
	my $before = listing();
	my ($status, $output, $errors) = run(@command);

	like(($status >> 8) . " $output$errors", qr/^1 dyntable: error: .*$pattern/s, "says $pattern");
	is(listing(), $before, '... and changes no file');
	return;
}

sub refuses
{
	my ($pattern, $table, $name, @options) = @_;

	return fails($pattern, $program, 'export', '--table', $table, @options, "$folder/$name");
}

sub csv_is
{
	my ($path, $query, $name) = @_;
	my $expected = sql("COPY ($query) TO STDOUT (FORMAT csv, HEADER)") . "\n";

	return ok(slurp_file($path) eq $expected, $name);
}

# Loads a CSV file, which must hold the table's rows in the order of its column "id".
sub has_rows_of
{
	my ($table, $path, $header) = @_;

	return is(
		sql(qq{
			CREATE TEMP TABLE loaded (LIKE $table);
			COPY loaded FROM '$path' (FORMAT csv, HEADER $header);
			SELECT a.line, b.line
			FROM (SELECT row_number() OVER (ORDER BY id), t::text FROM $table t) a (n, line)
			FULL JOIN (SELECT row_number() OVER (ORDER BY ctid), t::text FROM loaded t) b (n, line)
				USING (n)
			WHERE a.line IS DISTINCT FROM b.line LIMIT 3}),
		'',
		($path =~ s/.*\///r) . " has the rows of $table");
}

# Starts an export of "big" that stops midway, because its progress goes to a full pipe.
# Returns its process, and a function that lets it go on and gives its status and errors.
sub stalled_export
{
	my ($name) = @_;

	pipe my $from, my $to or die "could not make a pipe: $!";
	$to->blocking(0);
	1 while syswrite $to, "\n" x 4096;
	$to->blocking(1);

	my $pid = fork // die "could not fork: $!";
	if ($pid == 0)
	{
		local @SIG{qw(INT TERM HUP)} = ('DEFAULT') x 3;
		local $ENV{PGAPPNAME} = "export $$";
		POSIX::dup2(fileno $to, 2);
		exec $program, qw(export --progress --table big), "$folder/$name" or _exit(127);
	}
	close $to;
	$node->poll_query_until('postgres',
		"SELECT wait_event = 'ClientWrite' FROM pg_stat_activity WHERE application_name = 'export $pid'"
	) or die 'the export did not stall';

	return $pid, sub {
		my $errors = do { local $/ = undef; <$from> };

		waitpid $pid, 0;
		return ($?, $errors =~ s/^\n+//r);
	};
}

# A type, what it is in Parquet and (if that differs) in ORC, and values.
my @types = (
	[ 'boolean', 'bool', undef, qw(true false) ],
	[ 'smallint', 'int16', undef, qw(-32768 32767) ],
	[ 'integer', 'int32', undef, qw(-2147483648 2147483647) ],
	[ 'bigint', 'int64', undef, qw(-9223372036854775808 9223372036854775807) ],
	[ 'real', 'float', undef, qw(NaN -Infinity -0 1e-45 0.1) ],
	[ 'float8', 'double', undef, qw(NaN Infinity -0 5e-324 0.30000000000000004) ],
	[ 'numeric(9,2)', 'decimal128(9, 2)', undef, qw(0 -0.01 9999999.99 10000) ],
	[ 'numeric(18,5)', 'decimal128(18, 5)', undef, qw(0.00001 -9999999999999.99999) ],
	[ 'numeric(38,0)', 'decimal128(38, 0)', undef, '9' x 38, '-1e37' ],
	[ 'numeric(38,38)', 'decimal128(38, 38)', undef, '-0.' . '9' x 38, '1e-38' ],
	[ 'numeric(39,1)', 'string', undef, '9' x 38 . '.9' ],
	[ 'numeric(3,-2)', 'string', undef, '12300' ],
	[ 'numeric', 'string', undef, qw(NaN Infinity 1.50 1e100) ],
	[ 'text', 'string', undef, '', "a,\"b\"\r\n\\.\n", "\xc3\xa9\xf0\x9f\x98\x80", 'x' x 70000 ],
	[ 'varchar(5)', 'string', undef, 'ab ' ],
	[ 'char(4)', 'string', undef, 'ab' ],
	[ 'bytea', 'binary', undef, '', '\x00ff80' ],
	[ 'date', 'date32[day]', undef, qw(0001-01-01 1582-10-10 1969-12-31 9999-12-31) ],
	[ 'time', 'time64[us]', 'string', qw(00:00 23:59:59.999999) ],
	[
		'timestamp', 'timestamp[us]', 'timestamp[ns]',
		'1677-09-22', '1969-12-31 23:59:58.5', '1969-12-31 23:59:59.5',
		'2024-03-10 02:30:00.000001', '2262-04-11'
	],
	[
		'timestamptz', 'timestamp[us, tz=UTC]',
		'timestamp[ns, tz=UTC]', '1900-01-01 00:00:00.25+03',
		'2024-11-03 01:30-05'
	],
	[ 'interval', 'string', undef, '-1 year 2 days -00:00:00.000003' ],
	[ 'uuid', 'extension<arrow.uuid>', 'string', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' ],
	[ 'json', 'extension<arrow.json>', 'string', '{"b":  1, "b": 2}' ],
	[ 'jsonb', 'extension<arrow.json>', 'string', '{"a": [1.10, null]}', 'null' ],
	[ 'inet', 'string', undef, '10.0.0.1', '10.0.0.0/8' ],
	[ 'int4range', 'string', undef, '[1,5)', 'empty' ],
	[ 'mood', 'string', undef, 'glad' ],
	[ 'pair', 'string', undef, '(1,"a b")', '(,)' ],
	[ 'price', 'decimal128(6, 2)', undef, '12.50' ],
	[ 'integer[]', 'list<element: int32>', 'list<item: int32>', '{}', '{1,NULL,3}' ],
	[ 'text[]', 'list<element: string>', 'list<item: string>', '{"",NULL,"NULL","a\\"b"}' ],
	[ 'mood[]', 'list<element: string>', 'list<item: string>', '{sad,glad}' ],
	[ 'price[]', 'list<element: decimal128(6, 2)>', 'list<item: decimal128(6, 2)>', '{1,-2.5}' ]);

sub column_of
{
	my ($type, undef, undef, @values) = @{ $_[0] };

	return '(ARRAY[' . join(',', map { "\$v\$$_\$v\$" } @values) . "])[id]::$type";
}

$ENV{PGCLIENTENCODING} = 'UTF8';
sql(qq{
	CREATE TYPE mood AS ENUM ('sad', 'glad');
	CREATE TYPE pair AS (n int, s text);
	CREATE DOMAIN price AS numeric(6,2);
	CREATE TABLE types (id int PRIMARY KEY, gone int, @{[ join ',', map { qq("$_->[0]" $_->[0]) } @types ]})
		USING dyntable;
	ALTER TABLE types DROP gone;
	INSERT INTO types SELECT id, @{[ join ',', map { column_of($_) } @types ]}
		FROM generate_series(6, 1, -1) id;
	CREATE TABLE empty (LIKE types, PRIMARY KEY (id)) USING dyntable;

	CREATE TABLE big (id int PRIMARY KEY, list int[], same int, n int, pad text) USING dyntable;
	INSERT INTO big SELECT i, ARRAY[i % 3], 0, hashint4(i), repeat(md5(i::text), 6)
		FROM generate_series(1, 10000) i;
	CREATE VIEW small AS SELECT id, list, same, n FROM big WHERE id <= 3000 ORDER BY id;

	CREATE TABLE "Odd; ""name" (v int, "K,1" text COLLATE "POSIX", k2 int, PRIMARY KEY (k2, "K,1"))
		USING dyntable WITH (optimize_for = scan);
	INSERT INTO "Odd; ""name" VALUES (1, 'b', 10), (2, 'B', 10), (3, 'a', 9);
	SELECT dyntable.flush('"Odd; ""name"');
	INSERT INTO "Odd; ""name" VALUES (4, 'a', 10), (5, 'z', -1);
	CREATE TABLE queue (n int) USING dyntable;
	INSERT INTO queue VALUES (3), (1), (2);
	CREATE TABLE tablets ("\$tablet_index" bigint, n int) USING dyntable WITH (tablet_count = 2);
	INSERT INTO tablets VALUES (1, 3), (0, 4), (1, 1), (0, 2);
	CREATE TABLE plain (id int PRIMARY KEY);
	INSERT INTO plain VALUES (2), (1);
	CREATE TABLE parts (id int) PARTITION BY HASH (id);
	CREATE FOREIGN TABLE part0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0)
		SERVER dyntable OPTIONS (key 'id');
	CREATE FOREIGN TABLE part1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1)
		SERVER dyntable OPTIONS (key 'id');
	INSERT INTO parts SELECT generate_series(20, 1, -1);
	CREATE ROLE visitor LOGIN;
	GRANT SELECT ON queue, parts TO visitor});

# Values, whatever the session's habits.
my $habits = '-c DateStyle=SQL,DMY -c IntervalStyle=sql_standard -c extra_float_digits=-3'
  . ' -c TimeZone=America/New_York';
{
	local $ENV{PGOPTIONS} = $habits;
	has_rows_of('types', export('types', 'types.csv'), 'match');
}
csv_is(export('empty', 'empty.CSV'), 'TABLE empty', 'an empty table gives a header');

# Order.
is( slurp_file(export('"Odd; ""name"', 'odd.csv')),
	qq{v,"K,1",k2\n5,z,-1\n3,a,9\n2,B,10\n4,a,10\n1,b,10\n},
	'rows come in key order');
is(slurp_file(export('QUEUE', 'queue', '--format=csv')),
	"n\n3\n1\n2\n", 'an ordered table keeps its order');
is( slurp_file(export('tablets', 'tablets.csv')),
	"\$tablet_index,n\n0,4\n0,2\n1,3\n1,1\n",
	'... tablet by tablet');
is(slurp_file(export('plain', 'plain.csv')), "id\n1\n2\n", 'a heap table has its key order');
csv_is(export('parts', 'parts.csv'), 'TABLE parts ORDER BY id', 'partitions are merged');

# One timestamp.
my $then = sql('SELECT dyntable.generate_timestamp()');
my $original = slurp_file(export('big', 'big.csv'));
{
	my (undef, $resume) = stalled_export('during.csv');

	ok(!-e "$folder/during.csv", 'an unfinished file is not there');
	sql(q{
		SELECT dyntable.create_snapshot('big', 'before');
		UPDATE big SET n = id WHERE id % 100 = 0;
		DELETE FROM big WHERE id = 9999;
		INSERT INTO big (id) VALUES (10001);
		SELECT dyntable.compact('big')});
	my ($status, $errors) = $resume->();
	is($status, 0, 'an export outlasts writes and a compaction');
	like($errors, qr/\[#{20}\] 100% 10000 rows, \d+ rows\/s\n\z/, '... shows its progress');
	ok(slurp_file("$folder/during.csv") eq $original, '... and has none of the writes');
}
csv_is(export('big', 'now.csv'), 'TABLE big ORDER BY id', 'the next export has them all');
for my $at ($then, 'before', sql("SELECT dyntable.to_timestamptz($then) + '1 us'"))
{
	ok(slurp_file(export('big', 'past.csv', '--at', $at)) eq $original, "--at $at reads the past");
}
refuses('plain is not a dynamic table', 'plain', 'x.csv', "--at=$then");
refuses('nonesuch', 'big', 'x.csv', '--at=nonesuch');
refuses('--at needs a value', 'big', 'x.csv', '--at=');

# Mistakes.
refuses('table "nonesuch" does not exist', 'nonesuch', 'x.csv');
refuses('cannot tell the format', 'big', 'x.txt');
refuses('No such file or directory', 'big', 'nowhere/x.csv');
refuses('not a regular file', 'big', '.', '--format=csv');
refuses('--compression does not apply to CSV', 'big', 'x.csv', '--compression=zstd');
refuses('--stripe-size does not apply to Parquet', 'big', 'x.parquet', '--stripe-size=1MB');
refuses('ORC has no compression "brotli"', 'big', 'x.orc', '--compression=brotli');
refuses('takes no level', 'big', 'x.orc', '--compression=zstd:3');
refuses('--stripe-size must be', 'big', 'x.orc', '--stripe-size=big');
refuses('--stride must be in range', 'big', 'x.orc', '--stride=0');
refuses('needs --bloom-filter-columns', 'big', 'x.orc', '--bloom-filter-fpp=0.1');
refuses('invalid option "--nonesuch"', 'big', 'x.csv', '--nonesuch');
fails('no file specified', $program, qw(export --table big --format csv), '');
fails('no table specified', $program, 'export', "$folder/x.csv");

# Privileges.
csv_is(export('parts', 'visitor.csv', '-U', 'visitor', "--at=$then"),
	'TABLE parts ORDER BY id', 'SELECT is privilege enough');
refuses('permission denied', 'big', 'x.csv', '-U', 'visitor');

# A file that is replaced.
chmod 0600, "$folder/plain.csv";
symlink 'plain.csv', "$folder/link.csv";
export('queue', 'link.csv');
is(slurp_file("$folder/plain.csv"), "n\n3\n1\n2\n", 'a link leads to the file that is replaced');
is((stat "$folder/plain.csv")[2] & 0777, 0600, '... which keeps its mode');

# An installation without the module, as a build without Arrow makes.
my $bare = PostgreSQL::Test::Utils::tempdir() . $program;
make_path(dirname $bare);
system_or_bail('cp', $program, $bare);
fails('no support for Parquet and ORC.*hint: Install Apache Arrow',
	$bare, qw(export --table big), "$folder/x.parquet");
command_ok([ $bare, qw(export --table queue), "$folder/bare.csv" ], 'CSV needs no Arrow');

my $has_arrow = (run($program, qw(export --table queue), "$folder/probe.orc"))[2] !~ /no support/;

# Failures midway leave the old file, and nothing else.
sql('CREATE VIEW failing AS SELECT *, 1 / (9000 - id) AS x FROM big');
for my $format (qw(csv parquet orc))
{
  SKIP:
	{
		skip "$format needs a build with Arrow", 1 unless $has_arrow || $format eq 'csv';
		my $name = "kept.$format";

		append_to_file("$folder/$name", 'old');
		refuses('division by zero', 'failing', $name);
		fails('could not write file.*too large',
			'sh', '-c', 'ulimit -f 16 && exec "$@"', 'sh',
			$program, qw(export --table big), "$folder/$name");

		my $before = listing();
		for my $end (qw(INT TERM KILL server))
		{
			my ($pid, $resume) = stalled_export($name);

			if ($end eq 'server')
			{
				sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
					  . " WHERE application_name = 'export $pid'");
			}
			else { kill $end, $pid; }
			isnt(($resume->())[0], 0, "$end ends an export to $format");
			is(listing(), $before, '... and changes no file');
		}
	}
}

SKIP:
{
	skip 'the limits of Parquet and ORC need a build with Arrow', 1 unless $has_arrow;

	for my $case (
		[ parquet => "date 'infinity'", 'no infinite dates' ],
		[ parquet => "timestamptz '-infinity'", 'no infinite timestamps' ],
		[ parquet => "timestamp '294276-01-01'", 'end in January 294247' ],
		[ parquet => "time '24:00'", 'no time 24:00' ],
		[ parquet => "'NaN'::numeric(5,2)", 'no NaN' ],
		[ parquet => "'{{1},{2}}'::int[]", 'several dimensions' ],
		[ orc => "'[0:0]={1}'::int[]", 'lower bound' ],
		[ orc => "timestamp '2263-01-01'", 'to April 2262' ])
	{
		my ($format, $value, $problem) = @$case;

		sql("DROP VIEW IF EXISTS unfit; CREATE VIEW unfit AS SELECT 1 AS id, $value AS v");
		refuses("column \"v\" of row 1 .*$problem.*--text-columns", 'unfit', "x.$format");
	}
	refuses('level must be in range', 'big', 'x.parquet', '--compression=zstd:99');
	refuses('column "nonesuch" of table', 'big', 'x.orc', '--bloom-filter-columns=n,nonesuch');
	refuses('names no column', 'big', 'x.orc', '--text-columns=,');
	refuses('cannot have a Bloom filter', 'big', 'x.orc', '--bloom-filter-columns=list');
}

SKIP:
{
	skip 'reading back needs a build with Arrow, and pyarrow in DYNTABLE_PYARROW', 1
	  unless $has_arrow && $ENV{DYNTABLE_PYARROW};

	my %codecs = (
		parquet => { qw(none UNCOMPRESSED snappy SNAPPY lz4 LZ4 gzip:9 GZIP brotli BROTLI) },
		orc => { qw(none UNCOMPRESSED snappy SNAPPY lz4 LZ4 gzip ZLIB) });
	my %exports = (
		'unfit.orc' => [ 'unfit', '--text-columns=V' ],
		'groups.parquet' => [ 'big', '--row-group-size=4000' ],
		'stripes.orc' => [ 'big', '--stripe-size=64kB', '--stride=500' ],
		'pages.parquet' => [ 'small', '--stride=10' ],
		'level.parquet' => [ 'small', '--compression=zstd:-50' ],
		'same.orc' => [ 'small', '--bloom-filter-columns=same' ]);

	for my $format (keys %codecs)
	{
		$exports{"$_.$format"} = [$_] for qw(types empty small);
		$exports{"$_.$format"} = [ 'small', "--compression=$_" ] for keys %{ $codecs{$format} };
		$exports{"bloom.$format"} = [ 'small', '--bloom-filter-columns=ID, "n"' ];
		$exports{"fine.$format"} = [ @{ $exports{"bloom.$format"} }, '--bloom-filter-fpp=1e-5' ];
	}

	my @names = sort keys %exports;
	for my $name (@names)
	{
		my ($table, @options) = @{ $exports{$name} };
		local @ENV{qw(PGOPTIONS TZ)} = ($habits, 'Asia/Kolkata');

		export($table, $name, @options);
	}
	my ($status, $json, $errors) = run($ENV{DYNTABLE_PYARROW}, $reader, map { "$folder/$_" } @names);
	is("$status $errors", '0 ', 'pyarrow reads the files');
	has_rows_of($exports{$_}[0], "$folder/$_.csv", 'false') for @names;

	my $files = decode_json($json);
	my %size = map { $_ => -s "$folder/$_" } @names;
	for my $format (sort keys %codecs)
	{
		my %expected = map { $_->[0] => ($format eq 'orc' && $_->[2]) || $_->[1] } @types;

		is_deeply($files->{"$_.$format"}{types}, { id => 'int32', %expected },
			"the columns of $_.$format")
		  for qw(types empty);
		is($files->{"small.$format"}{codec}, 'ZSTD', "the default codec of $format");
		is($files->{"$_.$format"}{codec}, $codecs{$format}{$_}, "codec $_ of $format")
		  for sort keys %{ $codecs{$format} };
		cmp_ok($size{"fine.$format"}, '>', $size{"bloom.$format"},
			"fewer false positives take more room in $format");
	}
	is_deeply($files->{'groups.parquet'}{groups}, [ 4000, 4000, 2000 ], '--row-group-size');
	cmp_ok($files->{'stripes.orc'}{stripes}, '>', 1, '--stripe-size');
	is($files->{'stripes.orc'}{stride}, 500, '--stride in ORC');
	cmp_ok($size{'pages.parquet'}, '>', $size{'small.parquet'} + 300 * 4 * 20,
		'--stride in Parquet adds pages, each with a header');
	cmp_ok($size{'level.parquet'}, '>', $size{'small.parquet'}, 'a low level compresses less');
	is_deeply($files->{'bloom.parquet'}{filtered}, [qw(id n)], 'the Bloom filters of Parquet');

	# pyarrow does not show ORC's filters, but one of a single value compresses to little.
	cmp_ok($size{'bloom.orc'}, '>', $size{'small.orc'} + 2 * 3000, 'the Bloom filters of ORC');
	cmp_ok($size{'same.orc'}, '<', $size{'small.orc'} + 200, '... are of the named columns');
}

my $standby = start_standby($node, 'standby');
$node->wait_for_catchup($standby);
csv_is(export('big', 'standby.csv', '-p', $standby->port),
	'TABLE big ORDER BY id', 'a standby exports the present');
ok(slurp_file(export('big', 'standby.csv', '-d', $standby->connstr('postgres'), '--at=before')) eq $original,
	'... and the past');

done_testing();
