# A power cut loses what was not synced, which a killed server does not.  So this puts back
# pages as they were at the last checkpoint, and wipes the WAL that was not yet flushed.
use strict;
use warnings;

use DynTest;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $SECTOR = 4096;

# Few buffers make for many unsynced writes, and nothing but a commit may flush the WAL.
my $node = start_node(
	'main', conf => q{
shared_buffers = 1MB
checkpoint_timeout = 1h
wal_writer_delay = 10s
autovacuum = off
});

sub read_file
{
	my ($path) = @_;

	open my $file, '<:raw', $path or die "$path: $!";
	local $/;
	return <$file> // '';
}

sub write_file
{
	my ($path, $bytes) = @_;

	open my $file, '>:raw', $path or die "$path: $!";
	print $file $bytes;
	close $file or die "$path: $!";
	return;
}

sub wipe_wal_from
{
	my ($segment, $offset) = @_;

	for my $path (grep { m{/([0-9A-F]{24})$} && $1 ge $segment } glob $node->data_dir . '/pg_wal/*')
	{
		my $kept = $path =~ /$segment$/ ? substr(read_file($path), 0, $offset) : '';

		write_file($path, $kept . "\0" x ((-s $path) - length $kept));
	}
	return;
}

# Each sector is the old one, or a hole if there was none, with this probability.
sub mix
{
	my ($old, $new, $loss) = @_;

	return $old if $loss == 1;
	$old .= "\0" x max(0, length($new) - length $old);
	return join '', map { substr(rand() < $loss ? $old : $new, $_ * $SECTOR, $SECTOR) }
	  0 .. length($new) / $SECTOR - 1;
}

my $flush = "SELECT FROM dyntable.flush('t');";
my $compact = "SELECT FROM dyntable.compact('t');";
my %endings = (
	'a commit' => sub { churn() },
	'a load' => sub { churn(1000, 'spilled') },
	'a prepared commit' => sub {
		'BEGIN;' . churn() . "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p';";
	},
	'a truncation' => sub { churn() . $compact . 'VACUUM t;' });

srand 1;
create_twins($node, "WITH (min_data_ttl = '0', compression = none)");
fill_twins($node);
for my $ending (sort keys %endings)
{
	for my $loss (1, 0.5)
	{
		my @paths = map { $node->data_dir . "/$_" } split /\n/,
		  query($node, q{CHECKPOINT; SELECT pg_relation_filepath(r)
			FROM unnest('{t$storage, dyntable.clock}'::regclass[]) r});
		my %synced = map { $_ => read_file($_) } @paths;

		my ($timestamp, $expected, $wal_end) = split /\n/,
		  query(
			$node, join "\n",
			churn(3000), $flush, churn(2000, 'spilled'), $compact, churn(),
			'SELECT dyntable.generate_timestamp();',
			$endings{$ending}->(), digest_sql('h') . ';',
			'SELECT * FROM pg_walfile_name_offset(pg_current_wal_flush_lsn());');

		$node->stop('immediate');
		isnt(read_file($paths[0]), $synced{ $paths[0] }, 'there are writes to lose');
		write_file($_, mix($synced{$_}, read_file($_), $loss)) for @paths;

		# A page that reached the disk later may have flushed more of the WAL first.
		wipe_wal_from(split /\|/, $wal_end) if $loss == 1;
		$node->start;

		is_whole($node, $expected, "$ending survives the loss of $loss of the writes");
		cmp_ok(new_timestamp($node), '>', $timestamp, 'timestamps still increase');
	}
}

done_testing();
