# WebAssembly functions: values, signatures, and the sandbox.
use strict;
use warnings;

use DynWasm;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_wasm_node('main');

# The rows and the errors, in order, of one session.
sub session
{
	my ($sql, $database) = @_;
	my $output;

	IPC::Run::run([ qw(psql -XAtq -v VERBOSITY=verbose -f - -d), $node->connstr($database // 'postgres') ],
		'<', \$sql, '>&', \$output);
	$output =~ s/^psql:<stdin>:\d+: //gm;
	$output =~ s/^LOCATION: .*\n//gm;
	chomp $output;
	return $output;
}

like(build_module($node, 'test/wasm/values.c'), qr/^first_of\(integer,integer\)$/m,
	'one command makes the functions');
like(build_module($node, 'test/wasm/faults.c', '--', '-mbulk-memory'), qr/^spin\(\)$/m,
	'it passes options to the compiler');

is(session(q{SELECT show_all(true, -2::int2, -3, -5000000000, 1.5, -2.5e300, 'год', '\x0001')}),
	'1 -2 -3 -5000000000 1.5 -2.5e+300 год 6 2', 'every type arrives');

my %values = (
	int2 => q{-32768, -1, 0, 32767},
	int4 => q{-2147483648, -1, 2147483647},
	int8 => q{-9223372036854775808, -1, 9223372036854775807},
	float4 => q{'NaN', '-Infinity', '-0', '1e-45', '3.4e38'},
	float8 => q{'NaN', 'Infinity', '-0', '5e-324', '0.1'},
	text => q{'', 'a''\b', 'ü😀', repeat('long', 1000000)},
	bytea => q{'', '\x00', '\xff00fe', repeat('long', 1000000)::bytea});
for my $type (sort keys %values)
{
	is( session(qq{
			CREATE TEMP TABLE t AS SELECT unnest(ARRAY[$values{$type}, NULL]::${type}[]) v;
			SELECT bool_and(same_$type(v)::text IS NOT DISTINCT FROM v::text) FROM t}),
		't', "$type comes back");
}
is(session('SELECT negate(true), negate(false), negate(NULL)'), 'f|t|', 'boolean comes back');
is(session('SELECT first_of(a, b) FROM (VALUES (1, 2), (NULL, NULL), (NULL, 3), (0, NULL)) v(a, b)'),
	"1\n\n3\n0", 'a function can see and return NULLs');
like(session("SELECT as_text('\\x$_')"), qr/22021: invalid byte sequence/, "$_ is no text")
  for qw(ff 6100);
is(session('SELECT sum(scratch(1000000)) FROM generate_series(1, 200) i WHERE scratch(i) = 1'),
	200, 'memory of a call is freed after it');
is(session(q{SELECT sum(length(same_text(repeat('x', 1000000 + i)))) FROM generate_series(1, 100) i}),
	100005050, 'and so are its arguments');

session(q{CREATE DATABASE cyrillic ENCODING 'KOI8R' TEMPLATE template0});
session('CREATE EXTENSION dyntable_wasm CASCADE', 'cyrillic');
build_module($node, '-d', $node->connstr('cyrillic'), 'test/wasm/values.c');
is( session(q{SET client_encoding = UTF8; SELECT as_bytes('я'), octet_length(same_text('я')),
		same_text('я')}, 'cyrillic'),
	'\xd18f|1|я', 'a module sees UTF-8 in any database');

is( session(q{
		CREATE FUNCTION plus(int, int) RETURNS int LANGUAGE wasm AS 'values:add';
		CREATE FUNCTION plus2(int2, int2) RETURNS int2 LANGUAGE wasm AS 'values:add';
		SELECT plus(2, -5), plus(1, NULL), plus2('1', '2')}),
	'-3||3', 'a plain export works, and is not given NULLs');
like(session(q{SELECT plus2('32767', '1')}), qr/22003: smallint out of range/,
	'its result is not cut to fit');

for (
	[ q{f(int8) RETURNS int}, 'values:same_int4', qr/42P13.*is \(bigint\) returns integer, and the export is \(integer\) returns integer/s ],
	[ q{f(int) RETURNS text}, 'values:same_text', qr/42P13/ ],
	[ q{f(bytea) RETURNS bytea}, 'values:same_text', qr/42P13/ ],
	[ q{f(int, int) RETURNS int}, 'values:same_int4', qr/42P13/ ],
	[ q{f(text, int) RETURNS int}, 'values:add', qr/42P13.*DYN_FUNCTION/s ],
	[ q{f(int, int) RETURNS float4}, 'values:add', qr/42P13/ ],
	[ q{f() RETURNS int}, 'values:memory', qr/42P13.*not a function/s ],
	[ q{f(numeric) RETURNS int}, 'values:same_int4', qr/0A000.*type numeric/ ],
	[ q{f(int) RETURNS SETOF int}, 'values:same_int4', qr/0A000/ ],
	[ q{f() RETURNS trigger}, 'values:same_int4', qr/0A000/ ],
	[ q{f(int) RETURNS int}, 'values:same', qr/42883.*no export "same".*module "values"/s ],
	[ q{f(int) RETURNS int}, 'other:same_int4', qr/42704.*module "other" does not exist/ ],
	[ q{f(int) RETURNS int}, 'values', qr/42P13.*module:export/s ])
{
	my ($signature, $body, $error) = @$_;
	like(session("CREATE FUNCTION $signature LANGUAGE wasm AS '$body'"),
		$error, "$signature AS '$body' is refused");
}

session(q{ALTER FUNCTION count_calls VOLATILE});
is(session('SELECT count_calls(); SELECT count_calls()'), "1\n2", 'an instance keeps its variables');
is(session('SELECT peek(memory_size() - 4), recurse(1000) > 0, recurse_with_array(100), leak(50)'),
	'0|t|0|50', 'the limits leave room');

my $bounds = qr/38000: out-of-bounds memory access/;
my $pointer = qr/39000: WebAssembly function gave a pointer outside its memory/;
my $timeout = qr/57014: canceling statement due to statement timeout/;
for (
	[ 'peek(memory_size() - 3)', qr/$bounds.*function "peek" of module "faults"/s ],
	[ 'poke(memory_size())', $bounds ],
	[ 'poke(-1)', $bounds ],
	[ 'fill(memory_size())', $bounds ],
	[ 'fill(-1)', $bounds ],
	[ 'divide(1, 0)', qr/22012: division by zero/ ],
	[ 'divide(-2147483648, -1)', qr/22003: integer overflow/ ],
	[ 'call_pointer(0)', qr/38000: call through a bad function pointer/ ],
	[ 'call_pointer(1)', qr/38000: call through a bad function pointer/ ],
	[ 'call_pointer(100000)', qr/38000: call through a bad function pointer/ ],
	[ q{complain('100%s wrong')}, qr/38000: 100%s wrong$/m ],
	[ 'complain_at(-1)', $pointer ],
	[ 'insist(0)', qr/38000: abort or trap.*It printed: Assertion failed: value > 0/s ],
	[ 'leave(3)', qr/38000: WebAssembly function exited with status 3/ ],
	[ 'text_at(memory_size() - 1, 2)', $pointer ],
	[ 'text_at(-1, 2)', $pointer ],
	[ 'text_at(8, -1)', $pointer ],
	[ 'recurse(100000000)', qr/54001: WebAssembly function exceeded its stack limit/ ],
	[ 'recurse(10000)', qr/54001.*currently 64kB/s, q{dyntable_wasm.stack_limit = 64} ],
	[ 'recurse(100000000)', qr/54001: stack depth limit/, q{dyntable_wasm.stack_limit = '1GB'} ],
	[ 'recurse_with_array(1000)', $bounds ],
	[ 'leak(1000000)', qr/53200: WebAssembly module exceeded its memory limit/ ],
	[ 'leak(3)', qr/53200.*currently 2048kB/s, q{dyntable_wasm.memory_limit = '2MB'} ],
	[ 'spin()', $timeout, 'statement_timeout = 100' ],
	[ 'branch_out(100)', $timeout, 'statement_timeout = 100' ])
{
	my ($call, $error, $setting) = @$_;
	my $set = $setting ? "SET $setting;" : '';

	like(
		session("SELECT count_calls(); $set\nSELECT $call;\nRESET ALL; SELECT count_calls()"),
		qr/\A1\nERROR:  $error.*\n1\z/s, "$call is an error, and the instance starts afresh");
}

is( session(q{
		DO $$ BEGIN
			FOR i IN 1..3 LOOP
				BEGIN
					PERFORM count_calls() + divide(i, 0);
				EXCEPTION WHEN division_by_zero THEN
					ASSERT count_calls() = 1;
				END;
			END LOOP;
		END $$}),
	'', 'so it does after a caught error');

my $spinner = IPC::Run::start([ qw(psql -X -c), 'SELECT spin()', $node->connstr('postgres') ],
	'>&', \my $spun);
$node->poll_query_until('postgres',
	q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity
	  WHERE query = 'SELECT spin()' AND now() - query_start > '0.2 s'})
  or die 'the loop did not start';
$spinner->finish;
like($spun, qr/canceling statement due to user request/, 'a cancel ends an endless loop');

is( session(q{
		CREATE ROLE ann; CREATE ROLE bob;
		CREATE FUNCTION as_owner() RETURNS int LANGUAGE wasm SECURITY DEFINER AS 'faults:count_calls';
		SET ROLE ann; SELECT count_calls(), count_calls();
		SET ROLE bob; SELECT count_calls(), as_owner(), as_owner();
		SET ROLE ann; SELECT as_owner(), count_calls();
		SET SESSION AUTHORIZATION ann; SELECT count_calls()}),
	"1|2\n1|1|2\n1|1\n1", 'no state passes between roles');
like(session(q{SET ROLE ann; SET dyntable_wasm.memory_limit = '1GB'; SELECT count_calls();
		SET dyntable_wasm.stack_limit = '1GB'}),
	qr/42501: permission denied to set parameter "dyntable_wasm.stack_limit"/,
	'a user cannot raise the limits');

# What clang does not write.
my $handmade = wat_literal(q{(module
	(type $to_int (func (result i32)))
	(type $same (func (result i32)))
	(memory 1 2)
	(table $table 1 funcref)
	(elem (i32.const 0) $seven)
	(func $seven (type $same) (i32.const 7))
	(func (export "indirect") (result i32) (call_indirect (type $to_int) (i32.const 0)))
	(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
	(func (export "grow_table") (param i32) (result i32)
		(table.grow $table (ref.null func) (local.get 0)))
	(func (export "far") (param i32) (result i32) (i32.load offset=4294967295 (local.get 0)))
	(func (export "truncate") (param f64) (result i32) (i32.trunc_f64_s (local.get 0)))
	(func $forever (export "forever") (result i32) (call $forever))
	(func (export "switch") (param i32) (result i32)
		(block $out (loop $again (br_table $again $out (local.get 0)))) (i32.const 1)))});
is( session(qq{
		SELECT dyntable.create_wasm_module('handmade', $handmade);
		SELECT format('CREATE FUNCTION %s(%s) RETURNS int LANGUAGE wasm AS %L', n, a, 'handmade:' || n)
		FROM (VALUES ('indirect', ''), ('grow', 'int'), ('grow_table', 'int'), ('far', 'int'),
			('truncate', 'float8'), ('forever', ''), ('switch', 'int')) v(n, a) \\gexec
		SELECT indirect(), grow(1), grow(1), grow(0), grow_table(5), grow_table(0), switch(1)}),
	"\n7|1|-1|2|1|6|1", 'memories and tables grow as the standard says');
like(session("SET statement_timeout = 500; SELECT $_->[0]"), $_->[1], "$_->[0] is an error")
  for [ 'grow_table(100000000)', qr/53200/ ], [ 'far(1)', $bounds ], [ 'switch(0)', $timeout ],
  [ q{truncate('NaN')}, qr/22003/ ], [ 'forever()', qr/54001/ ];

unlike(slurp_file($node->logfile), qr/terminated by signal|TRAP/, 'the server never crashed');
done_testing();
