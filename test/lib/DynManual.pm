# Reads the README and docs/, in as much of Markdown as they use.
package DynManual;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT = qw(pages code_blocks prose);

my $fenced = qr/^(?<indent> *)```(?<language>\w*)\n(?<body>.*?)^\k<indent>```\n/ms;

sub pages
{
	return 'README.md', glob 'docs/*.md';
}

# Returns a hash for each fenced block: its line, language and body, and as "lead" the
# text since the block before.
sub code_blocks
{
	my ($page) = @_;
	my $text = slurp_file($page);
	my ($end, @blocks) = (0);

	while ($text =~ /$fenced/g)
	{
		my ($start, %block) = ($-[0], %+);

		$block{line} = 1 + substr($text, 0, $start) =~ tr/\n//;
		$block{lead} = substr $text, $end, $start - $end;
		$block{body} =~ s/^$block{indent}//mg;
		$end = pos $text;
		push @blocks, \%block;
	}
	return @blocks;
}

# The page without its fenced blocks.
sub prose
{
	my ($page) = @_;
	return slurp_file($page) =~ s/$fenced//gr;
}

1;
