# pg_upgrade keeps dynamic tables whole, with their history.  The old server is the one
# that DYNTABLE_OLD_PG_CONFIG names, or else the same as the new.
use strict;
use warnings;

use DynCopyFixture;
use DynTest;
use PostgreSQL::Test::Utils;
use Test::More;

my @old_install =
  $ENV{DYNTABLE_OLD_INSTALL} ? (install_path => $ENV{DYNTABLE_OLD_INSTALL}) : ();
my $old = start_node('old', @old_install);
note 'upgrading from version ' . $old->pg_version;

sub program_folder
{
	my ($node) = @_;
	my @folders =
	  defined $node->install_path ? ($node->install_path . '/bin') : split /:/, $ENV{PATH};

	return (grep { -x "$_/pg_ctl" } @folders)[0];
}

sub read_past
{
	my ($node, $timestamp) = @_;

	return $node->safe_psql(
		'postgres', "SET dyntable.read_timestamp = $timestamp;
		SELECT count(*), sum(balance) FROM app.accounts");
}

create_fixture($old, 'postgres');
my $timestamp = $old->safe_psql('postgres', "SELECT dyntable.create_snapshot('app.accounts', 'old')");
my $past = read_past($old, $timestamp);
$old->safe_psql(
	'postgres', 'DELETE FROM app.accounts WHERE id < 20;
	BEGIN; DELETE FROM app.accounts; ROLLBACK');
my $expected = describe_tables($old, 'postgres');
like($expected, qr/^accounts f keeper .*\|251\|/m, 'the fixture has rows');

my %new = map { $_ => init_node("new$_") } qw(--copy --link);
$old->stop;

# Linking comes last, as it spends the old cluster.
for my $mode (qw(--copy --link))
{
	my $new = $new{$mode};

	# pg_upgrade leaves scripts in the current directory.
	chdir $new->basedir or die "could not enter the node's directory: $!";
	command_ok(
		[
			'pg_upgrade', '--no-sync', ($mode eq '--link' ? $mode : ()),
			'-b', program_folder($old), '-B', program_folder($new),
			'-d', $old->data_dir, '-D', $new->data_dir,
			'-p', $old->port, '-P', $new->port, '-s', $new->host
		],
		"pg_upgrade $mode");
	$new->start;

	is(describe_tables($new, 'postgres'), $expected, "$mode: the tables are the same");
	is(read_past($new, $_), $past, "$mode: so is their past") for $timestamp, 'old';
	is($new->safe_psql('postgres', "SELECT dyntable.generate_timestamp() > $timestamp"),
		't', "$mode: timestamps still increase");

	is( $new->safe_psql(
			'postgres', "
			SELECT FROM dyntable.drop_snapshot('app.accounts', 'old');
			INSERT INTO app.accounts (balance) VALUES (1);
			ALTER TABLE app.accounts ALTER note TYPE bytea USING convert_to(note, 'UTF8');
			VACUUM app.accounts;
			SELECT * FROM dyntable.verify('app.accounts');
			SELECT count(*), count(*) FILTER (WHERE added = 'old') FROM app.accounts"),
		'252|246',
		"$mode: the table can be written and altered");
	is( $new->safe_psql(
			'postgres', "DROP TABLE app.moods;
			SELECT to_regclass('app.\"moods\$storage\"') IS NULL"),
		't',
		"$mode: the storage still goes with its table");
	$new->stop;
}

chdir '/' or die "could not leave the node's directory: $!";
done_testing();
