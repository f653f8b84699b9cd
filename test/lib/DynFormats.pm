# A table in each storage format, and documents to fill them with.
package DynFormats;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw($DOCUMENT_FUNCTION %FORMATS create_in_format);

# About 700 bytes.  Those of one shape have the same field names.
our $DOCUMENT_FUNCTION = <<'SQL';
CREATE FUNCTION field_names(shape int) RETURNS text IMMUTABLE RETURN
	(SELECT string_agg(format('"%s": "%%%s$s"', md5(shape || '/' || i), i % 3 + 1), ', ')
	FROM generate_series(1, 16) i);
CREATE FUNCTION document(shape int, n int) RETURNS text STABLE RETURN
	'{' || format(field_names(shape), n, n::int8 * 7919 % 1009, left(md5(n::text), 4)) || '}';
SQL

my $hunks = "OPTIONS (max_inline_hunk_size '100B')";

# Name => the options of column v, and those of the table.
our %FORMATS = (
	packed => [ '', "dictionary_compression 'on'" ],
	hunks => [ $hunks, "optimize_for 'lookup'" ],
	packed_hunks => [ $hunks, "dictionary_compression 'on'" ],
	columns => [ '', "optimize_for 'scan', row_index_stride '32', bloom_filter_columns 'v'" ],
	column_hunks => [ $hunks, "optimize_for 'scan', row_index_stride '32'" ]);

# create_in_format(TABLE, FORMAT, KEY, OPTION...): SQL for a table of id and v, which is
# ordered unless KEY is 'PRIMARY KEY'.
sub create_in_format
{
	my ($table, $format, $key, @options) = @_;
	my ($column_options, $table_options) = @{ $FORMATS{$format} };

	return "CREATE FOREIGN TABLE $table (id int $key, v text $column_options) SERVER dyntable
		OPTIONS (@{[ join ', ', $table_options, @options ]});\n";
}

1;
