# Puts rows in memory, in row chunks, in column chunks, or in all three.
package Placement;

use strict;
use warnings;

use Exporter 'import';
use Test::More;

our @EXPORT = qw(@PLACEMENTS create_placer placed_in in_each_placement);

# Where successive writes go, in turn.
my %turns = (
	memory => ['memory'],
	rows => ['rows'],
	columns => ['columns'],
	mixed => [qw(rows columns memory)],
	mixed_anew => [qw(columns memory rows)]);

our @PLACEMENTS = sort keys %turns;

# Creates what placed_in() needs.  place() fails unless the rows went where they should.
sub create_placer
{
	my ($node) = @_;

	$node->safe_psql('postgres', <<'SQL');
CREATE VIEW public.placed_tables AS
	SELECT ftrelid::regclass AS t FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid
	WHERE relnamespace = current_schema::regnamespace;

CREATE FUNCTION public.place(format text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	before bigint := dyntable.generate_timestamp();
BEGIN
	PERFORM dyntable.flush(t) FROM public.placed_tables;
	ASSERT NOT EXISTS (SELECT FROM public.placed_tables, dyntable.tablet_status(t)
		WHERE journal_bytes > 0);
	ASSERT NOT EXISTS (SELECT FROM public.placed_tables, dyntable.chunk_status(t) c
		WHERE chunk_id > before AND c.format <> place.format);
END $$
SQL
	return;
}

# placed_in(PLACEMENT, TURN): SQL that places the unflushed rows of the current schema.
sub placed_in
{
	my ($placement, $turn) = @_;
	my $formats = $turns{$placement};
	my $format = $formats->[ $turn % @$formats ];
	my $option = { rows => 'lookup', columns => 'scan' }->{$format} // return '';

	# The option commits first, or the flush would apply no retention.
	return qq{SELECT FROM public.placed_tables, dyntable.set_options(t, '{"optimize_for": "$option"}');
		SELECT FROM public.place('$format');};
}

# A script for psql, and what it must print.
sub translate
{
	my ($placement, $scenario) = @_;
	my ($script, $expected, $turn, $in_block) = ('', '', 0, 0);

	while ($scenario =~ /\G\s*(.+?(?:;|\\gset))(?: +-- => ([^\n]*))?\n/gcs)
	{
		my ($sql, $answer) = ($1, $2);
		my $label = '>> ' . substr($sql =~ s/[^\w ]+/ /gr, 0, 60) =~ s/ +/ /gr =~ s/ $//r;
		my $state = ($answer // '') =~ /^ERROR (\w+)$/ ? $1 : '00000';
		my $quiet = defined $answer ? '' : '/dev/null';

		$script .= "\\o $quiet\n$sql\n\\o\n\\echo $label :SQLSTATE\n";
		$expected .= $answer =~ s/; /\n/gr . "\n" if defined $answer && $answer !~ /^(ERROR|none)/;
		$expected .= "$label $state\n";

		$in_block = $sql =~ /^BEGIN/ || ($in_block && $sql !~ /^(COMMIT|ROLLBACK;)/);
		next if $in_block || $state ne '00000' || $sql !~ /^(INSERT|UPDATE|DELETE|COMMIT|EXECUTE)/;
		$script .= placed_in($placement, $turn++) . "\n\\if :ERROR\n\\echo not placed\n\\endif\n";
	}
	$scenario =~ /\G\s*\z/ or die "a statement has no end: $scenario";
	return ($script, $expected);
}

# in_each_placement(NODE, NAME, SCENARIO)
#
# Runs the statements in an empty schema, and places the rows after each commit.  A statement
# must succeed, unless "-- => ERROR SQLSTATE" follows it.  "-- => a|b; c|d" gives its rows,
# and "-- => none" says that it has none.
sub in_each_placement
{
	my ($node, $name, $scenario) = @_;
	my ($script, %expected) = ("\\pset null null\nSET default_table_access_method = dyntable;\n");

	for my $placement (@PLACEMENTS)
	{
		(my $steps, $expected{$placement}) = translate($placement, $scenario);
		$script .= "CREATE SCHEMA $placement; SET search_path = $placement;\n$steps"
		  . "DROP SCHEMA $placement CASCADE;\n\\echo ====\n";
	}

	my (undef, $output, $errors) = $node->psql('postgres', $script, on_error_stop => 0);
	my @outputs = split /^====\n?/m, $output;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	for my $placement (@PLACEMENTS)
	{
		is_deeply([ split /\n/, shift(@outputs) // '' ], [ split /\n/, $expected{$placement} ],
			"$name ($placement)")
		  or note $errors;
	}
	return;
}

1;
