# docs/reference.md lists exactly the functions, views, options and settings that exist.
use strict;
use warnings;

use DynManual;
use DynTest;
use Test::More;

# What the extensions keep in their schema for their own use.
my $internal = join '|', qw(
  dyntable_\w+ \w+_status conversion_\w+ shard_\w+ wasm_\w+_handler wasm_validator
  balancer_history check_balancer_group clock convert is_unique key_definition may_monitor
  shards_of snapshot_catalog storage_of timestamp_readers);

my $node = init_node('main');

# Every setting is to show its default.
$node->adjust_conf('postgresql.conf', 'dyntable.balancer_period', undef);
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION dyntable_wasm CASCADE');

sub query_rows
{
	my ($sql) = @_;
	return map { [ split /\|/, $_, -1 ] } split /\n/, $node->safe_psql('postgres', $sql);
}

# Returns the text under each heading of a level, by the heading.
sub sections
{
	my ($text, $marks) = @_;
	my (undef, %sections) = split /^$marks (.*)\n/m, $text;

	return %sections;
}

# Returns the other cells of a row, by each name in backquotes in its first.
sub entries
{
	my ($text) = @_;
	my %entries;

	for my $row ($text =~ /^\| (`.*)/mg)
	{
		my ($first, @cells) = split / *\| */, $row;

		$entries{$_} = \@cells for $first =~ /`(.*?)`/g;
	}
	return %entries;
}

sub lists_exactly
{
	my ($text, $names, $what) = @_;
	my %entries = entries($text);
	my %exists = map { $_ => 1 } @$names;
	my @faults = (
		map({ "missing: $_" } grep { !$entries{$_} } sort keys %exists),
		map({ "stray: $_" } grep { !$exists{$_} } sort keys %entries));

	return is(join("\n", @faults), '', "the reference lists $what");
}

my %reference = sections(prose('docs/reference.md'), '##');

# A function is written as f(a [, b, c]).  An argument without a name goes by its type.
my @functions = query_rows(qq{
	SELECT proname || '(' || concat_ws(' ', string_agg(label, ', ' ORDER BY n) FILTER (WHERE needed),
			'[' || CASE WHEN pronargs > pronargdefaults THEN ', ' ELSE '' END
			|| string_agg(label, ', ' ORDER BY n) FILTER (WHERE NOT needed) || ']') || ')',
		array_to_string(proargnames[pronargs + 1:], ' ')
	FROM pg_proc p LEFT JOIN LATERAL (
		SELECT n, n <= pronargs - pronargdefaults AS needed,
			CASE WHEN type = provariadic THEN 'value, ...'
				WHEN type = 'anyelement'::regtype THEN 'NULL::' || proargnames[n]
				ELSE coalesce(proargnames[n], type::regtype::text) END AS label
		FROM unnest(proargtypes) WITH ORDINALITY a (type, n)) a ON true
	WHERE pronamespace = 'dyntable'::regnamespace AND proname !~ '^($internal)\$'
	GROUP BY p.oid, proname, pronargs, pronargdefaults, proargnames});
my %functions = entries($reference{Functions});
my @unnamed;

lists_exactly($reference{Functions}, [ map { $_->[0] } @functions ], 'the functions');
for my $function (@functions)
{
	my ($signature, $columns) = @$function;
	my $text = $functions{$signature}[0] // '';

	push @unnamed, map { "$signature: $_" } grep { $text !~ /`$_`/ } split ' ', $columns;
}
is(join("\n", @unnamed), '', 'the reference names the columns that functions return');

# The rates of all counters share a row, as *_10m_rate.
my %views = sections($reference{Views}, '###');
my @relations = query_rows(qq{
	SELECT relname, string_agg(regexp_replace(attname, '.*(_(10m|1h)_rate)', '*\\1'), ' ')
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
	WHERE relnamespace = 'dyntable'::regnamespace AND relkind IN ('r', 'v')
		AND relname !~ '^($internal)\$'
	GROUP BY 1 ORDER BY 1});

is(join(' ', sort keys %views), join(' ', map { $_->[0] } @relations), 'the reference lists the views');
lists_exactly($views{ $_->[0] } // '', [ split ' ', $_->[1] ], "the columns of $_->[0]")
  for @relations;

# The hint for an unknown option names the known ones.
my %definitions = (
	'Table options' => "(a int) SERVER dyntable OPTIONS (unknown '')",
	'Column options' => "(a int OPTIONS (unknown '')) SERVER dyntable");

for my $heading (sort keys %definitions)
{
	my (undef, undef, $error) =
	  $node->psql('postgres', "CREATE FOREIGN TABLE t $definitions{$heading}");
	my ($names) = $error =~ /HINT: .* are: (.*)\./ or die "no options in: $error";

	lists_exactly($reference{$heading}, [ split /, /, $names ], lc $heading);
}

my @settings = query_rows(q{
	LOAD 'dyntable_wasm';
	SELECT name, coalesce('`' || nullif(current_setting(name), '') || '`', 'None'),
		CASE context WHEN 'postmaster' THEN 'Restart' WHEN 'sighup' THEN 'Reload'
			WHEN 'superuser' THEN 'Superuser' WHEN 'user' THEN 'Any role' END
	FROM pg_settings WHERE name LIKE 'dyntable%'});
my %settings = entries($reference{Settings});

lists_exactly($reference{Settings}, [ map { $_->[0] } @settings ], 'the settings');
is_deeply(
	{ map { $_ => [ @{ $settings{$_} }[ 0, 1 ] ] } keys %settings },
	{ map { $_->[0] => [ @$_[ 1, 2 ] ] } @settings },
	'the reference gives the default of each setting, and what changes it');

done_testing();
