# dyntable import.  Parquet and ORC need a build with Arrow, and a Python with pyarrow in
# DYNTABLE_PYARROW.
use strict;
use warnings;

use DynTest;
use Encode qw(decode encode);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('primary', conf => "timezone = 'UTC'");
my $folder = PostgreSQL::Test::Utils::tempdir;
my $input = '';

$ENV{PGPORT} = $node->port;
$ENV{PGDATABASE} = 'postgres';

sub sql { return $node->safe_psql('postgres', $_[0]); }

# Returns the exit status, the errors and the output as one text.
sub dyntable
{
	my (@arguments) = @_;
	my ($output, $errors);

	IPC::Run::run([ 'dyntable', @arguments ], '<', \$input, '>', \$output, '2>', \$errors);
	return ($? & 127 ? 'crash' : $? >> 8) . " $errors$output";
}

# Returns the file's path.
sub csv
{
	my ($content, $name) = @_;
	my $path = "$folder/" . ($name // 'in.csv');

	unlink $path;
	append_to_file($path, $content);
	return $path;
}

sub loads
{
	my ($name, $table, @arguments) = @_;
	my $result = dyntable('import', '--table', $table, @arguments);

	like($result, qr/^0 .*imported \d+ rows? into /s, "loads $name");
	return $result;
}

sub refuses
{
	my ($pattern, $table, @arguments) = @_;

	like(dyntable('import', '--table', $table, @arguments),
		qr/^1 .*dyntable: error: .*$pattern/s, "says $pattern");
	return;
}

sub drain { return sql("SELECT * FROM $_[0] ORDER BY 1; DELETE FROM $_[0]"); }

sub types_of
{
	return sql(
		"SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		 FROM pg_attribute WHERE attrelid = '$_[0]'::regclass AND attnum > 0");
}

sql('CREATE TABLE t (id int PRIMARY KEY, full_name text, price numeric(6,2) CHECK (price > 0))
	 USING dyntable');

# CSV as people save it.
my $clean = "id,full_name,price\n1,Zo\xc3\xab,1.50\n2,\"a \"\"b\"\"\",2\n3,,\n";
my $rows = "1|Zo\xc3\xab|1.50\n2|a \"b\"|2.00\n3||";
my %variants = (
	'a clean file' => [$clean],
	'semicolons' => [ $clean =~ tr/,/;/r ],
	'tabs' => [ $clean =~ tr/,/\t/r ],
	'a BOM and CRLF' => [ "\xef\xbb\xbf" . $clean =~ s/\n/\r\n/gr ],
	'CR, and none at the end' => [ $clean =~ s/\n\z//r =~ tr/\n/\r/r ],
	'capitals' => [ $clean =~ s/id,full_name/ID,Full_Name/r ],
	'blank lines' => [ "\n" . $clean =~ s/\n/\n\n \n/gr . ",,\n" ],
	'a title' => [ "Prices, March;;\n\n" . $clean =~ tr/,/;/r ],
	'spaces after commas' => [ $clean =~ s/,/, /gr ],
	'trailing commas' => [ $clean =~ s/\n/,\n/gr ],
	'another delimiter' => [ $clean =~ tr/,/~/r, '--delimiter=~' ],
	'skipped lines' => [ "a,\"b\nid,c,d\n$clean", '--skip-lines=2' ],
	'decimal commas' => [ $clean =~ tr/,./;,/r, '--decimal-comma' ],
	'a word for null' => [ $clean =~ s/3,,/3,NA,NA/r, '--null=NA' ],
	'UTF-16' => [ encode('UTF-16', decode('UTF-8', $clean)), '--encoding=UTF-16' ]);
for my $name (sort keys %variants)
{
	my ($content, @options) = @{ $variants{$name} };

	loads($name, 't', @options, csv($content));
	loads("$name into a new table", 'new', '--create', '--key=ID', @options, csv($content));
	is( sql('SELECT * FROM t ORDER BY 1; SELECT id, full_name, price::numeric(6,2) FROM new
			 ORDER BY 1; DELETE FROM t; DROP TABLE new'),
		"$rows\n$rows", '... with the same rows');
}

like(loads('a title', 't', csv("Prices\nid\n")), qr/above the header, which is line 2/,
	'... and says so');
like(loads('an empty file', 't', csv('')), qr/is empty\nimported 0 rows/, '... and says so');
loads('columns by name', 't', '--ignore-extra-columns',
	csv(qq("Price",x,Full Name,id\n"",5,"",1.0\n)));
is(sql("SELECT id, full_name = '', price IS NULL FROM t; DELETE FROM t"), '1|t|t',
	'... in any order');
$input = $clean;
like(loads('a pipe', 't', '--progress', '--format=csv', '-'), qr/100% 3 rows/, '... with progress');
$input = '';
is(drain('t'), $rows, '... and its rows');

# Records cross the reader's buffers and the statements, and lines outnumber rows.
my $long = "id,full_name\r\n" . join('', map { qq($_,"a\r\n""$_"\r\n) } 1 .. 25000);
loads('a long file', 't', csv($long));
is(sql(qq{SELECT count(*) FROM t WHERE full_name = E'a\\r\\n"' || id; TRUNCATE t}), 25000, '... whole');

# Errors say where, and load nothing.
refuses('in.csv", line 50002, column "id": invalid input syntax', 't', csv("${long}x,y\r\n"));
refuses('in.csv", line 3: duplicate key.*--on-conflict', 't', csv($clean, 'good.csv'),
	csv("id\n7\n1\n"));
refuses('line 2, column "id": null value', 't', csv("id,price\n,1\n"));
refuses('column "cost": table public.t has no such column.*id, full_name, price', 't',
	csv("id,cost\n"));
refuses('two columns for id', 't', csv("id,ID\n"));
refuses('line 2, column "price": the line has 1 field', 't', csv("id,price\n1\n"));
refuses('line 2: the line has 3 fields', 't', csv("id,price\n1,2,5\n"));
refuses('field 1 has a value, but no name', 't', csv(",id\n0,1\n"));
refuses('line 2, column "full_name": a quote is opened', 't', csv("id,full_name\n1,\"a\n2,b\n"));
refuses('line 2, column "full_name": text follows', 't', csv("id,full_name\n1,\"a\"b\n"));
refuses('line 2, column "full_name": .*UTF-8.*--encoding', 't', csv("id,full_name\n1,\xe9\n"));
refuses('header is not text.*--encoding', 't', csv(encode('UTF-16', "id\n")));
refuses('byte 4: the text is not in encoding ASCII', 't', '--encoding=ASCII', csv("id\n\xe9"));
refuses('"1,5" has a comma.*--decimal-comma', 't', csv("id;price\n1;1,5\n"));
refuses('"1.234" has a point', 't', '--decimal-comma', csv("id;price\n1;1.234\n"));
refuses('could not open file', 't', "$folder/good.csv", "$folder/missing.csv");
refuses('does not exist.*--create', 'new', csv($clean));
refuses('line 3: duplicate key', 'new', '--create', '--key=a', csv("a,b\n1,1\n1,2\n"));
refuses('"x" named in --key does not exist', 'new', '--create', '--key=x', csv($clean));
refuses('needs a key', 'new', '--create', '--on-conflict=update', csv($clean));
refuses('its key is not \(price\)', 't', '--create', '--key=price', csv($clean));
refuses('--key needs --create', 't', '--key=id', csv($clean));
refuses('must be error, update or ignore', 't', '--on-conflict=merge', csv($clean));
is(sql("SELECT count(*), to_regclass('new') FROM t"), '0|', 'no failure leaves a row or a table');

# Conflicts.
loads('a day', 't', '--create', '--key=id', '--on-conflict=update', csv($clean)) for 1 .. 2;
is(sql('SELECT * FROM t ORDER BY 1'), $rows, '... twice, to the same effect');
loads('updates', 't', '--on-conflict=update', csv("id,price\n1,8\n4,1\n1,9\n"));
like(loads('new rows only', 't', '--on-conflict=ignore', csv("id,price\n2,7\n5,1\n5,2\n")),
	qr/imported 1 row .*skipped 2/, '... and counts the others');
refuses('line 4: .*check constraint', 't', '--on-conflict=update',
	csv("id,price\n1,1\n2,1\n3,-1\n4,1\n"));
refuses('line 2, column "price": invalid', 't', '--on-conflict=update', csv("id,price\n1,x\n"));
refuses('column "id": the file lacks', 't', '--on-conflict=update', csv("price\n1\n"));
is(drain('t'), $rows =~ s/1.50/9.00/r . "\n4||1.00\n5||1.00",
	'the last update and the first insert count');

sql(q{CREATE TABLE "a B" (h bigint GENERATED ALWAYS AS (dyntable.farm_hash("k,""")) STORED,
	  "k,""" int, v int, PRIMARY KEY (h, "k,""")) USING dyntable; INSERT INTO "a B" VALUES (DEFAULT, 1, 1)});
like(loads('a computed key', '"a B"', '--on-conflict=update', csv(qq(h,"k,""",v\n0,1,2\n))),
	qr/column "h": not loaded/, '... which it leaves to the table');
is(sql('SELECT v FROM "a B"'), 2, '... and updates by');

sql('CREATE TABLE parts (id int, v int) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF parts (PRIMARY KEY (id)) DEFAULT USING dyntable;
	INSERT INTO parts VALUES (1, 1)');
loads('a partitioned table', 'parts', '--on-conflict=update', csv("id,v\n1,2\n"));
is(sql('TABLE parts'), '1|2', "... by its partitions' key");

# A type, a value that it holds, one that the server would change, and the complaint.
my @limits = (
	[ 'numeric(6,2)', '1.2500', '1.255', 'rounded' ],
	[ 'numeric(6,-2)', '12e2', '1250', 'rounded' ],
	[ 'cents', '125e-2', '125e-3', 'rounded' ],
	[ 'cents[]', '{1.25,NULL}', '{1,1.255}', 'rounded' ],
	[ 'money', '$1.25', '$1.255', 'rounded' ],
	[ 'real', '0.10000000149011612', '16777217', 'rounded' ],
	[ 'float8', '0.30000000000000004', '9007199254740993', 'rounded' ],
	[ 'timestamp(0)', '2031-01-02 3:04:05.000 PM', '2031-01-02 03:04:05.5', 'rounded' ],
	[ 'timestamptz', '2031-01-02T03:04:05.123456Z', '2031-01-02T03:04:05.1234567Z', 'rounded' ],
	[ 'interval(1)', '1.25 days 00:00:01.5', '00:00:01.55', 'rounded' ],
	[ 'interval day', '48 days', '1 day 02:00', 'rounded' ],
	[ 'timestamp', '0001-01-02 03:04 BC', '2031-01-02 03:04+02', 'time zone' ],
	[ 'date', '2031-01-02 00:00:00', '2031-01-02 00:00:01', 'time of day' ],
	[ 'date', '2 Jan 2031', '01/02/2031', '--date-order' ],
	[ 'time', '03:04', '2031-01-02 03:04', 'its date' ],
	[ 'varchar(2)', "\xc3\xa9\xc3\xa9", 'ab ', 'too long' ],
	[ 'name', 'n' x 63, 'n' x 64, 'too long' ]);
sql('CREATE DOMAIN cents AS numeric(6,2); CREATE TABLE limits ('
	  . join(', ', map { "c$_ $limits[$_][0]" } 0 .. $#limits) . ') USING dyntable');
refuses(qq(line 3, column "c$_": .*$limits[$_][3]), 'limits',
	csv(qq(c$_\n"$limits[$_][1]"\n"$limits[$_][2]"\n)))
  for 0 .. $#limits;
loads('on request', 'limits', '--round', '--date-order=dmy', csv("c0,c13\n1.255,01/02/2031\n"));
is(sql('SELECT c0, c13 FROM limits'), '1.26|2031-02-01', '... rounded, and day first');

like(
	loads('two files into a new table', 'inferred', '--create',
		csv("a,b,c,d,e,f\n1,1,1,true,2031-01-02,2031-01-02T03:04Z\n", 'first.csv'),
		csv("a,b,c,e,g\n-2,9223372036854775808,007,2031-01-02 03:04:05,\n")),
	qr/"c" is of type text, because of the value "007"/, '... and explains a text column');
is(types_of('inferred'),
	'bigint, numeric, text, boolean, timestamp without time zone, timestamp with time zone, text',
	'... with types for all values');
is(sql("SELECT kind FROM dyntable.tables WHERE table_name = 'inferred'::regclass"), 'ordered',
	'... and no key');

sql(q{CREATE TYPE mood AS ENUM ('ok');
	CREATE TABLE source (i int8, t text, c char(3), n numeric, d numeric(9,3), r real, f float8,
		b bytea, day date, ts timestamp(3), tz timestamptz, tm time, ttz timetz, span interval, u uuid,
		j jsonb, m mood, ip inet, ints int[], texts text[], js jsonb[], bs bytea[], stamps timestamp[],
		ok bool) USING dyntable;
	CREATE TABLE target (LIKE source) USING dyntable;
	INSERT INTO source VALUES (-1, E' a,"\r\n\\\\.', 'x', 'NaN', -0.001, 3.4028235e38, '-0', '\x005c',
		'0044-03-15 BC', '1969-12-31 23:59:58.999', '2031-01-02 03:04:05.678901+03', '23:59:59.999999',
		'01:02+05:30', '-1 year 2 days -0.5 s', gen_random_uuid(), '{"a": [1.10, "\\""]}', 'ok', '::1',
		'{1,NULL}', '{"NULL",""," "}', ARRAY['[1]'::jsonb, 'null'], ARRAY['\x00'::bytea],
		'{2031-01-02 03:04,NULL}', true);
	INSERT INTO source (t, b, ints) VALUES ('', '', '{}'), (NULL, NULL, NULL)});

# The client encodes these types itself, until a row has a spelling that it does not know.
sql(q{CREATE TABLE plain AS SELECT i, (hashint8(i) % 32768)::int2 AS s, hashint8extended(i::int8, 1) AS l,
		round(hashint4(i) * 10::numeric ^ (i % 31 - 20), i % 23) AS n, (hashint4(i) / 7.0)::real AS r,
		hashint4(i) * 1.1::float8 ^ (i - 1500) AS f, i % 2 = 0 AS b, date '0001-01-01' + i * 1217 AS d,
		timestamp '1890-01-01' + i * interval '37 days 1:01:01.00125' AS ts,
		timestamptz '1990-01-01' + i * interval '5 days 0.5 s' AS tz, repeat(chr(i), i % 3) AS t,
		i::char(5) AS c, jsonb_build_array(i) AS j FROM generate_series(1, 3000) i;
	UPDATE plain SET d = '0044-03-15 BC' WHERE i = 2990;
	CREATE TABLE plain_copy (LIKE plain, PRIMARY KEY (i)) USING dyntable});

sub loads_plain
{
	my ($path) = @_;

	loads('the common types', 'plain_copy', $path);
	is( sql('SELECT count(*) FROM plain x JOIN plain_copy y USING (i) WHERE x::text = y::text;
			 TRUNCATE plain_copy'), 3000, '... as the server would read them');
	return;
}
loads_plain(csv(sql("SET timezone = 'America/New_York'; COPY plain TO STDOUT (FORMAT csv, HEADER)")));
refuses(qq(line 3, column "$_->[0]": .*$_->[2]), 'plain_copy', csv("i,$_->[0]\n1,\n2,$_->[1]\n"))
  for [ 's', 32768, 'out of range' ], [ 'l', '9' x 19, 'out of range' ], [ 'n', '1.2.3', 'invalid' ],
  [ 'r', '1e39', 'out of range' ], [ 'd', '2100-02-29', 'out of range' ], [ 'j', '[', 'invalid' ],
  [ 'ts', '2031-01-02 03:60:00', 'out of range' ];
refuses('line 2, column "price": numeric field overflow', 't', csv("id,price\n1,12345\n"));

sub round_trip
{
	my ($format) = @_;

	dyntable('export', '--table=source', "$folder/out.$format");
	loads("an export to $format", 'target', "$folder/out.$format");
	is(sql('SELECT target::text FROM target; TRUNCATE target'),
		sql('SELECT s::text FROM source s'), '... unchanged');
	return;
}
round_trip('csv');

sub test_arrow_types
{
	loads('every scalar type', 'scalars', '--create', "$folder/scalars.parquet");
	is( types_of('scalars'),
		'boolean, smallint, bigint, smallint, integer, bigint, numeric(20,0), real, real, '
		  . 'double precision, numeric(9,9), numeric(38,10), numeric(76,0), date, time without time zone, '
		  . 'timestamp without time zone, timestamp without time zone, timestamp with time zone, '
		  . 'interval, text, text, text, bytea, bytea, uuid, jsonb, text',
		'... as a type that holds it');
	is_deeply(
		[ map { [ split /\|/, $_, -1 ] } split /\n/, sql('TABLE scalars') ],
		[
			[
				qw(t -128 -9223372036854775808 0 0 0 0 -65504 0.1 5e-324 -0.000000001),
				'-' . '9' x 28 . '.0000000001', '-' . '9' x 76, '0001-12-31 BC', '00:00:00.001',
				'1969-12-31 23:59:59.999999', '1969-12-31 23:59:59.999999', '1970-01-01 00:00:00+00',
				'-00:00:00.000001', '', 'short', 'x', '\x', '\x6162',
				'00000000-0000-0000-0000-000000000001', '{"a": 1}', ''
			],
			[
				qw(f 127 9223372036854775807 255 65535 4294967295 18446744073709551615),
				qw(5.9604645e-08 -Infinity NaN 0.999999999 0.0000000000 18446744073709551616),
				'10000-01-01', '23:59:59.999', '294247-01-10 04:00:54.775807',
				'1970-01-01 00:00:00.000001', '0001-12-31 23:59:59.999+00 BC', '100:00:00',
				"\\N\t\xc3\xa9", 'longer than twelve bytes', 'y', '\x00ff5c', '\x0000',
				'ffffffff-ffff-ffff-ffff-ffffffffffff', '[]', ''
			],
			[ ('') x 27 ]
		],
		'... exactly');

	for my $format (qw(parquet orc))
	{
		loads("nested types and an empty file of $format", $format, '--create',
			"$folder/empty.$format", "$folder/nested.$format");
		is(types_of($format), 'integer[], text[], jsonb, jsonb, jsonb', '... as arrays and jsonb');
		is(sql("TABLE $format") . "\n", <<~'ROWS', '... exactly');
			{1,NULL}|{"NULL",NULL}|[[1], [2, 3], null]|{"b": "\\x01", "f": "NaN", "q\"": "\n"}|{"1": "a", "2": null}
			{}|{"\"\\,{"}|[]|{"b": null, "f": 1.5, "q\"": null}|{}
			||||
			ROWS
		round_trip($format);
		dyntable('export', '--table=plain', "$folder/plain.$format");
		loads_plain("$folder/plain.$format");
	}

	loads('a union', 'choice', '--create', "$folder/union.orc");
	is(sql('TABLE choice'), qq(7\n"x"), '... as jsonb');
	loads('INT96 timestamps', 'int96', '--create', "$folder/int96.parquet");
	is(sql('SELECT v, list[2] FROM int96'),
		"0001-01-01 00:00:00.000001|9999-12-31 23:59:59.999999\n9999-12-31 23:59:59.999999|",
		'... beyond the range of nanoseconds');
	loads('every codec', 'codecs', '--create', glob "$folder/codec_*");
	is(sql('SELECT count(*) FROM (SELECT FROM codecs GROUP BY n HAVING count(*) = 11) g'), 3000, '... whole');
	return;
}

sub test_arrow_errors
{
	sql(join '', map { "CREATE TABLE v_$_ (v $_) USING dyntable;" } qw(real float8 int8 text timestamp));
	refuses('nanos.parquet", row 1501, column "v": .*rounded.*--round', 'new', '--create',
		"$folder/nanos.parquet");
	loads('nanoseconds on request', 'v_timestamp', '--round', "$folder/nanos.parquet");
	is(sql('SELECT max(v) FROM v_timestamp'), '1970-01-01 00:00:00.000002', '... rounded');
	loads('a real', 'v_float8', "$folder/single.parquet");
	is(sql('SELECT v = 0.1::real FROM v_float8'), 't', '... as the same number');
	refuses('row 2, column "v": .*rounded', 'v_real', "$folder/doubles.parquet");
	refuses('row 2, column "v": invalid input', 'v_int8', "$folder/doubles.parquet");
	refuses('row 2, column "v": .*UTF-8.*bytea', 'v_text', "$folder/binary.parquet");
	refuses('row 1, column "v": .*time zone', 'v_timestamp', "$folder/zoned.orc");
	refuses('row 1, column "v": the key "k" occurs twice', 'new', '--create',
		"$folder/twice.parquet");
	refuses('far.orc.*out of range', 'new', '--create', "$folder/far.orc");
	refuses('damaged.parquet.*checksum', 'new', '--create', "$folder/damaged.parquet");
	refuses('cut.parquet": could not read it as Parquet', 'new', '--create', "$folder/cut.parquet");
	refuses('could not read it as ORC', 't', csv($clean, 'text.orc'));
	return;
}

SKIP:
{
	my $python = $ENV{DYNTABLE_PYARROW};

	skip 'dyntable is built without Arrow', 1
	  if dyntable('import', '--table=t', csv('', 'probe.orc')) =~ /no support for Parquet/;
	skip 'DYNTABLE_PYARROW does not name a Python with pyarrow', 1 unless $python && -x $python;
	system_or_bail($python, 'test/clients/make_import_files.py', $folder);
	test_arrow_types();
	test_arrow_errors();
}

done_testing();
