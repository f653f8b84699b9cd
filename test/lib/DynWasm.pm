# Builds WebAssembly modules, and registers them.
package DynWasm;

use strict;
use warnings;

use DynTest;
use Exporter 'import';
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(start_wasm_node build_module module_literal wat_literal);

# As start_node, with dyntable_wasm.  DYNTABLE_WASM2C chooses another wabt.
sub start_wasm_node
{
	my ($name, %options) = @_;
	my $wasm2c = $ENV{DYNTABLE_WASM2C} // 'wasm2c';
	my $node = start_node($name, %options,
		conf => "dyntable_wasm.wasm2c = '$wasm2c'\n" . ($options{conf} // ''));

	$node->safe_psql('postgres', 'CREATE EXTENSION dyntable_wasm');
	return $node;
}

# build_module(NODE, ARGUMENT...): runs dyntable-wasm, and returns what it printed.
sub build_module
{
	my ($node, @arguments) = @_;
	my $output;

	IPC::Run::run([ 'dyntable-wasm', '-d', $node->connstr('postgres'), @arguments ],
		'>&', \$output);
	return $output;
}

sub module_literal
{
	my ($bytes) = @_;
	return "'\\x" . unpack('H*', $bytes) . "'::bytea";
}

# The bytea of a module in the text format, which need not be valid.
sub wat_literal
{
	my ($text) = @_;
	my $bytes;

	IPC::Run::run([qw(wat2wasm --no-check --debug-names --enable-all - --output=-)],
		'<', \$text, '>', \$bytes)
	  or die "wat2wasm failed on $text";
	return module_literal($bytes);
}

1;
