# WebAssembly modules: registering them, their cache, and where their functions work.
use strict;
use warnings;

use DynTest;
use DynWasm;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_wasm_node('main');
my $standby = start_standby($node, 'standby');
my $cache = $node->data_dir . '/pg_dyntable_wasm';
my $folder = PostgreSQL::Test::Utils::tempdir;

sub run
{
	my ($sql, $server, $database) = @_;
	return ($server // $node)->safe_psql($database // 'postgres', $sql);
}

sub fails
{
	my ($sql, $pattern, $name) = @_;
	my (undef, undef, $errors) = $node->psql('postgres', "\\set VERBOSITY verbose\n$sql");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($errors, $pattern, $name);
}

# A module whose export "f" returns the number.
sub constant
{
	my ($number) = @_;
	return wat_literal(qq{(module (func (export "f") (result i32) (i32.const $number)))});
}

sub configure
{
	my ($setting, $value) = @_;
	run(defined $value
		? "LOAD 'dyntable_wasm'; ALTER SYSTEM SET dyntable_wasm.$setting = '$value'"
		: "LOAD 'dyntable_wasm'; ALTER SYSTEM RESET dyntable_wasm.$setting");
	$node->restart;
	return;
}

is(build_module($node, 'examples/wasm/words.cpp'), "distinct_words(text,text)\n", 'C++ builds');
like(build_module($node, 'examples/wasm/geo.c'), qr/^distance\(double precision,/m, 'C builds');
is( run(q{SELECT distinct_words('to be or  not to be', NULL), distinct_words('b a', ', '),
		distinct_words(NULL, '') IS NULL, round(distance(55.75, 37.62, 59.94, 30.31))}),
	'be not or to|a, b|t|635', 'the examples work');
my ($aggregate) = slurp_file('examples/wasm/geo.c') =~ /(CREATE AGGREGATE.*?;)/s;
run($aggregate =~ s/^ \*//gmr);

run(q{
	CREATE TABLE places (
		ring float8 GENERATED ALWAYS AS (round(distance(0, 0, 0, id))) STORED,
		id int, tags text, PRIMARY KEY (ring, id)) USING dyntable;
	CREATE INDEX places_words ON places ((distinct_words(tags, ',') COLLATE "C"));
	INSERT INTO places (id, tags) SELECT i, 'z ' || i || ' z' FROM generate_series(1, 5000) i;
	CREATE TABLE heap_places AS SELECT * FROM places;
	CREATE INDEX ON heap_places (distinct_words(tags, ','));
	SELECT dyntable.flush('places');
	ANALYZE places, heap_places});
my $by_key = 'SELECT ring FROM places WHERE id = 9';
my $by_index = q{SELECT id FROM places WHERE distinct_words(tags, ',') COLLATE "C" = '77,z'};
my $parallel = q{SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
	SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;};
my $mean = 'SELECT abs(geometric_mean(id) - exp(avg(ln(id)))) < 1e-6 FROM';
like(run("EXPLAIN $by_key"), qr/Key Cond|Lookup/, 'a computed key is looked up');
like(run("EXPLAIN $by_index"), qr/places_words/, 'an expression index is used');
like(run("$parallel EXPLAIN ANALYZE $mean $_"), qr/Workers Launched: [1-9].*Partial Aggregate/s,
	"workers aggregate $_")
  for qw(places heap_places);

sub works
{
	my ($name, @where) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		run(qq{$parallel $mean heap_places; $mean places; RESET ALL; $by_key; $by_index;
			SELECT geometric_mean(id) IS NULL FROM places WHERE id < 0}, @where),
		"t\nt\n1001\n77\nt", "functions work $name");
}

works('in keys, indexes, aggregates and workers');
$node->wait_for_catchup($standby);
works('on a standby', $standby);

my @files = glob("$cache/*");
is(scalar @files, 2, 'each module is one file in the cache');
configure('compiler', 'no-such-cc');
works('after a restart, with no compiler');
fails("SELECT dyntable.create_wasm_module('m', @{[ constant(1) ]})",
	qr/58P01: could not find program "no-such-cc".*Install gcc.*module "m"/s,
	'a missing compiler is named');
configure('compiler', 'false');
fails("SELECT dyntable.create_wasm_module('m', @{[ constant(1) ]})",
	qr/could not compile WebAssembly module with ".*false"/, 'so is one that fails');

append_to_file("$folder/slow", "#!/bin/sh\nsleep 300 &\necho \$! > $folder/pid\nwait\n");
chmod 0755, "$folder/slow";
configure('compiler', "$folder/slow");
my $compiled;

sub start_compiling
{
	my $client = IPC::Run::start(
		[ qw(psql -X -c), "SELECT dyntable.create_wasm_module('m', @{[ constant(1) ]})",
			$node->connstr('postgres') ],
		'>&', \$compiled, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$node->poll_query_until('postgres', "SELECT (pg_stat_file('$folder/pid', true)).size > 0")
	  or die 'the compiler did not start';
	return $client;
}

my $compiling = start_compiling();
run(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity
	  WHERE query LIKE 'SELECT dyntable.create_wasm_module%'});
$compiling->finish;
like($compiled, qr/canceling statement/, 'compiling can be cancelled');
my $sleeper = slurp_file("$folder/pid") + 0;
ok($node->poll_query_until('postgres',
		qq{SELECT coalesce(pg_read_file('/proc/$sleeper/stat', 0, 100, true) ~ ' Z ', true)}),
	"which ends the compiler's children");
is_deeply([ glob("$cache/*") ], \@files, 'and leaves no file');

unlink "$folder/pid" or die $!;
my $abandoned = start_compiling();
$node->stop('immediate');
$sleeper = slurp_file("$folder/pid") + 0;
$abandoned->finish;
like($compiled, qr/connection to server was lost/, 'a compiler that outlives a crash holds no client');
kill 'KILL', $sleeper;
$node->adjust_conf('postgresql.auto.conf', 'dyntable_wasm.compiler', undef);

my ($geo) = grep { slurp_file($_) =~ /latitude/ } @files;
truncate $geo, 5000 or die $!;
append_to_file("$cache/old.wasm.so", '');
utime 0, 0, "$cache/old.wasm.so";
$node->start;
works('after a crash that tore a cached file');
is_deeply([ glob("$cache/*") ], \@files, 'a file that is long unused is removed');

# The table's name sorts before everything of the extension's.
run('CREATE SCHEMA a; CREATE TABLE a.a (LIKE places INCLUDING GENERATED); INSERT INTO a.a (id) VALUES (9)');
run('CREATE DATABASE restored');
$node->command_ok([ qw(pg_dump -Fc -f), "$folder/dump", 'postgres' ], 'pg_dump');
unlink $geo or die $!;
$node->command_ok([ qw(pg_restore -e -j2 -d restored), "$folder/dump" ], 'pg_restore');
works('after a restore', $node, 'restored');
my $listing = 'SELECT name, size, sha256, cardinality(functions) FROM dyntable.wasm_modules ORDER BY 1';
like(run($listing), qr/\Ageo\|\d+\|\\x\w{64}\|4\nwords\|\d+\|\\x\w{64}\|1\z/, 'the view lists them');
is(run("SET enable_nestloop = $_; SELECT count(*) FROM dyntable.wasm_modules WHERE size > 0"),
	2, "with nested loops $_")
  for qw(on off);
is(run($listing, $node, 'restored'), run($listing), 'the restored modules are the same');

fails(q{SELECT dyntable.drop_wasm_module('geo')}, qr/2BP01.*function public.distance/s,
	'a module in use cannot be dropped');
fails(q{DROP EXTENSION dyntable_wasm}, qr/2BP01/, 'nor can the extension');
fails(q{SELECT dyntable.drop_wasm_module('none')}, qr/42704/, 'nor a missing module');

my ($one, $two) = map { constant($_) } 1, 2;
is( run(qq{
		BEGIN; SELECT dyntable.create_wasm_module('m', $one); ROLLBACK;
		SELECT dyntable.create_wasm_module('m', $one);
		CREATE FUNCTION f() RETURNS int LANGUAGE wasm AS 'm:f';
		SELECT f();
		BEGIN; SELECT dyntable.create_wasm_module('m', $two, true); SELECT f(); ROLLBACK;
		SELECT f(), dyntable.create_wasm_module('m', $two, replace => true), f()
		FROM generate_series(1, 2)}) =~ s/\s+/ /gr,
	' 1 2 1||2 2||2', 'registering and replacing follow the transaction');
$node->wait_for_catchup($standby);
is(run('SELECT f()', $standby), 2, 'a standby has the new code');
fails("SELECT dyntable.create_wasm_module('m', $one)", qr/42710/, 'a name is not reused by mistake');
fails("SELECT dyntable.create_wasm_module('m', @{[ wat_literal('(module)') ]}, true)",
	qr/42883.*checking function public.f\(\)/s, 'a new version must fit the functions');
fails("BEGIN READ ONLY; SELECT dyntable.create_wasm_module('n', $one)", qr/25006/,
	'a read-only transaction cannot register');

is(run(q{BEGIN; SELECT dyntable.wasm_validator('f'::regproc) \gset
		SELECT pg_current_xact_id_if_assigned() IS NULL}),
	't', 'a direct call of the validator writes nothing');

run('CREATE ROLE ann; CREATE ROLE keeper;
	GRANT EXECUTE ON FUNCTION dyntable.create_wasm_module, dyntable.drop_wasm_module TO keeper');
fails("SET ROLE ann; $_", qr/42501/, 'a user cannot ' . substr($_, 0, 40))
  for "SELECT dyntable.create_wasm_module('n', $one)", "SELECT dyntable.drop_wasm_module('m')",
  "CREATE FUNCTION pg_temp.m() RETURNS bytea LANGUAGE wasm_module AS ''";
is(run('SET ROLE ann; SELECT f()'), 2, 'EXECUTE is enough to call');
fails('REVOKE ALL ON FUNCTION f FROM PUBLIC; SET ROLE ann; SELECT f()', qr/42501/, 'and is needed');
is( run(qq{SET ROLE keeper; SELECT dyntable.create_wasm_module('n', $one) \\gset
		SELECT dyntable.drop_wasm_module('n') \\gset
		SELECT count(*) FROM dyntable.wasm_modules}),
	3, 'a dedicated role registers and drops');

my $odd = q{*/ #error "; `x` '\\};
my $in_wat = $odd =~ s/(["\\])/\\$1/gr;
my $in_sql = $odd =~ s/'/''/gr;
my $odd_module = wat_literal(qq{(module (func \$*/x (export "$in_wat") (result i32) (i32.const 5)))});
is( run(qq{SELECT dyntable.create_wasm_module('../$in_sql', $odd_module) \\gset
		CREATE FUNCTION odd() RETURNS int LANGUAGE wasm AS '../$in_sql:$in_sql'; SELECT odd()}),
	5, 'names are only text');

build_module($node, '-o', "$folder/geo.wasm", 'examples/wasm/geo.c');
my $whole = slurp_file("$folder/geo.wasm");
my $wasi = 'import "wasi_snapshot_preview1"';
for (
	[ 'no bytes', "''", qr/22P03.*not the start/s ],
	[ 'NULL', 'NULL', qr/22004/ ],
	[ 'text', "'(module)'", qr/22P03/ ],
	[ 'half a module', module_literal(substr($whole, 0, 5000)), qr/22P03.*unexpected end/s ],
	[ 'too many bytes', "$one || repeat('x', 5000000)::bytea", qr/54000.*max_module_size/s ],
	[ 'ill-typed code', wat_literal('(module (func (result i32) (f32.const 1)))'),
		qr/22P03.*not valid.*type mismatch/s ],
	[ 'four billion locals', module_literal("\0asm\1\0\0\0\1\4\1\x60\0\0\3\2\1\0\x0a\x0a\1\x08\1\xff\xff\xff\xff\x0f\x7f\x0b"),
		qr/54000.*local variables/ ],
	[ 'a clock', wat_literal(qq{(module ($wasi "clock_time_get" (func (param i32 i64 i32) (result i32))))}),
		qr/0A000.*imports "clock_time_get"/ ],
	[ 'a C function', wat_literal('(module (import "env" "system" (func)))'), qr/0A000/ ],
	[ 'a stub of another type', wat_literal(qq{(module ($wasi "fd_write" (func)))}), qr/22P03.*wrong type/s ],
	[ 'shared memory', wat_literal('(module (memory 1 1 shared))'), qr/22P03/ ],
	[ 'two memories', wat_literal('(module (memory 1) (memory 1))'), qr/22P03/ ],
	[ '64-bit memory', wat_literal('(module (memory i64 1))'), qr/22P03/ ],
	[ 'SIMD', wat_literal('(module (func (drop (v128.const i64x2 0 0))))'), qr/22P03|58000.*wasm2c/ ],
	[ 'a tail call', wat_literal('(module (func $f (return_call $f)))'), qr/22P03/ ],
	[ 'a pointer argument', wat_literal('(module (func (export "f(char *p) int") (param i32) (result i32) (i32.const 0)))'),
		qr/42P13.*unsupported declaration/ ])
{
	my ($name, $bytes, $error) = @$_;
	fails("SELECT dyntable.create_wasm_module('bad', $bytes)", $error, "$name is refused");
}
fails("SELECT dyntable.create_wasm_module('$_', $one)", qr/42602/, "the name '$_' is refused")
  for '', 'a:b', 'x' x 64;

append_to_file("$folder/two ways.cpp", q{#include <dyntable_wasm.h>
	extern "C" int factor(void);
	DYN_FUNCTION(int, twice, int x) { return factor() * x; }
	DYN_FUNCTION(double, twice, double x) { return factor() * x; }});
append_to_file("$folder/factor.c", "#include <dyntable_wasm.h>\nint factor(void) { return 2; }");
my @sources = ("$folder/two ways.cpp", "$folder/factor.c");
run('CREATE FUNCTION twice(int) RETURNS int RETURN 0');
like(build_module($node, @sources), qr/function "twice" already exists/,
	"the command does not replace a function that is not the module's");
run('DROP FUNCTION twice');
is(build_module($node, @sources), "twice(integer)\ntwice(double precision)\n",
	"it $_ overloads, from C and C++")
  for qw(creates replaces);
is(run('SELECT twice(2), twice(0.25)'), '4|0.5', 'each has its own code');
append_to_file("$folder/plain.c", 'int one(void) { return 1; }');
like(build_module($node, "$folder/plain.c"), qr/warning: .* has no DYN_FUNCTION/,
	'it says when it made no function');
like(build_module($node, "$folder/none.c"), qr/no such file/, 'the command reports a missing file');
like(build_module($node, 'geo.rs'), qr/is not a C or C\+\+ file/, 'and another language');

# Debian's pg_ctlcluster starts a server with no PATH.
my $bindir = run("SELECT setting FROM pg_config WHERE name = 'BINDIR'");
system_or_bail(qw(env -u PATH), "$bindir/pg_ctl", 'restart', '-D', $node->data_dir,
	'-l', $node->logfile);
is( run(qq{SELECT FROM dyntable.create_wasm_module('pathless', @{[ constant(4711) ]});
		CREATE FUNCTION pathless() RETURNS int LANGUAGE wasm AS 'pathless:f'; SELECT pathless()}),
	'4711', 'a server that has no PATH can compile');

# Every prefix, and seeded changes of one byte.  A missing compiler stops the valid ones.
my $outline = wat_literal(qq{(module ($wasi "fd_close" (func (param i32) (result i32))) (memory 1)
	(func (export "f") (param f64) (result i64) (local i32) (i64.const 1)))});
configure('wasm2c', 'no-such-wasm2c');
is( run(qq{
		CREATE FUNCTION outcome(bytes bytea) RETURNS text LANGUAGE plpgsql AS \$\$
		BEGIN
			RETURN dyntable.create_wasm_module('bad', bytes);
		EXCEPTION WHEN OTHERS THEN
			RETURN SQLSTATE;
		END \$\$;
		SELECT setseed(0.5) \\gset
		SELECT string_agg(DISTINCT outcome(bytes), ' ') FROM (SELECT $outline) m(m),
			generate_series(0, length(m) - 1) i, generate_series(1, 5) n,
			unnest(ARRAY[substr(m, 1, i), set_byte(m, i, (random() * 255)::int + 0 * n)]) bytes}),
	'0A000 22P03 58P01', 'damaged modules give ordinary errors');

done_testing();
