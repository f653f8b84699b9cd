# The manual's SQL examples run and print what it says, and its links lead somewhere.
# docs/contributing.md says how to write an example.
use strict;
use warnings;

use Cwd qw(abs_path);
use DynManual;
use DynWasm;
use File::Basename qw(basename dirname);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_wasm_node('main');
my $folder = PostgreSQL::Test::Utils::tempdir;
my $end_mark = 'end of example';

sub create_database
{
	my ($name, $with_extension) = @_;

	$node->safe_psql('postgres', qq{CREATE DATABASE "$name"});
	$node->safe_psql($name, 'CREATE EXTENSION dyntable_fdw') if $with_extension;
	return;
}

# The databases and users that an example names on other hosts are made on this server.
sub with_local_hosts
{
	my ($sql) = @_;
	my $address = sprintf '"host": "%s", "port": %d', $node->host, $node->port;
	my %users = map { $_ => 1 } $sql =~ /OPTIONS \(user '(\w+)'/g;

	create_database($_, 1) for $sql =~ /"dbname": "(\w+)"/g;
	$node->safe_psql('postgres', "CREATE ROLE $_ SUPERUSER LOGIN") for keys %users;
	return $sql =~ s/"host": "[^"]*"/$address/gr;
}

# Other commands install things, or need files that the reader brings.
sub runs_in_shell
{
	my ($block) = @_;
	return $block->{language} eq 'sh' && $block->{body} =~ /\A(?:(?:psql|dyntable-wasm) .*\n)+\z/;
}

# Returns the page's blocks that can run, with the "result" that each one states.
sub examples_of
{
	my ($page) = @_;
	my @blocks = code_blocks($page);
	my @examples;

	while (my $block = shift @blocks)
	{
		$block->{name} = "$page:$block->{line}";
		if ($block->{lead} =~ /Save this as `([\w.]+)`:\s*\z/)
		{
			append_to_file("$folder/$1", $block->{body});
		}
		elsif ($block->{body} =~ /\A-- Not run: (.+)/)
		{
			Test::More->builder->skip("$block->{name}: $1");
		}
		elsif ($block->{language} ne 'sql' && !runs_in_shell($block))
		{
			fail("$block->{name} is SQL, and is marked so")
			  if $block->{body} =~ /\A(?:SELECT|EXPLAIN|CREATE|ALTER|INSERT|UPDATE|SET|\\set)\b/;
		}
		else
		{
			$block->{result} = $blocks[0]{body}
			  if @blocks && $blocks[0]{language} eq 'text' && $blocks[0]{lead} !~ /\S/;
			$block->{body} =~ s/^/\\! /mg if $block->{language} eq 'sh';
			push @examples, $block;
		}
	}
	return @examples;
}

# Runs the examples in one session, and returns what each of them printed.
sub run_examples
{
	my ($database, @examples) = @_;
	my $script = join '', map { "$_->{body}\\echo $end_mark\n" } @examples;
	my $output;
	local @ENV{qw(PGHOST PGPORT PGDATABASE)} = ($node->host, $node->port, $database);

	create_database($database, scalar($script !~ /^CREATE EXTENSION .*dyntable_fdw/m));
	$script = with_local_hosts($script);
	IPC::Run::run(
		[qw(psql -X -q -P footer=off)],
		'<', \$script, '>&', \$output,
		init => sub { chdir $folder or die "could not enter $folder: $!" },
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $output =~ /(.*?)^$end_mark\n/msg;
}

# A result is the end of the output: the last statement's table, or its error.
sub check_example
{
	my ($example, $output) = @_;
	my $result = $example->{result};

	return fail("$example->{name} runs to its end") if !defined $output;
	$output =~ s/ +$//mg;
	$output =~ s/^ *QUERY PLAN\n-+\n//mg;
	$output =~ s/\n*\z/\n/;
	if (defined $result)
	{
		$output =~ s/(?:\A|\n\n)\Q$result\E\z//
		  or return is($output, $result, "$example->{name} prints its result");
	}
	return unlike(
		$output,
		qr/^(?:ERROR|WARNING|FATAL):|\berror:|^invalid command/m,
		"$example->{name} " . (defined $result ? 'prints its result' : 'runs'));
}

# The names that GitHub gives to a page's headings.
sub anchors_of
{
	my ($page) = @_;
	return map { lc($_) =~ s/[^\w -]//gr =~ tr/ /-/r } prose($page) =~ /^#+ (.*)/mg;
}

my %is_linked;

sub leads_somewhere
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /#/, $link;
	my $target = $file eq '' ? $page : dirname($page) . "/$file";

	return 0 if !-e $target;
	$is_linked{ abs_path($target) } = 1 if $page eq 'README.md';
	return !defined $anchor || grep { $_ eq $anchor } anchors_of($target);
}

for my $page (pages())
{
	my @links = grep { !/^https?:/ } prose($page) =~ /\]\(([^)\s]+)\)/g;

	is(join(' ', grep { !leads_somewhere($page, $_) } @links), '', "$page has no broken link")
	  if @links;

	my @examples = examples_of($page) or next;
	my @outputs = run_examples(basename($page, '.md'), @examples);

	check_example($_, shift @outputs) for @examples;
}
is(join(' ', grep { $_ ne 'README.md' && !$is_linked{ abs_path($_) } } pages()),
	'', 'the README links to every page');

done_testing();
