# Base backups, point-in-time recovery and pg_checksums keep a table whole.
use strict;
use warnings;

use DynNode;
use DynTest;
use PostgreSQL::Test::RecursiveCopy;
use PostgreSQL::Test::Utils;
use Test::More;
use Twin;

my $primary = start_node('primary', has_archiving => 1);

sub restore
{
	my ($name, $backup, $target) = @_;
	my $node = DynNode->new($name);

	$node->init_from_backup($primary, $backup, has_restoring => defined $target, standby => 0);
	$node->append_conf('postgresql.conf', "archive_mode = off\n" . ($target // ''));
	$node->append_conf('postgresql.auto.conf', "dyntable.fault_injection = ''");
	$node->start;
	$node->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()')
	  or die 'recovery does not end';
	return $node;
}

sub takes_writes
{
	my ($node, $name) = @_;

	fill_twins($node);
	is_whole($node, digest($node, 'h'), $name);
	return;
}

create_twins($primary, "WITH (desired_chunk_size = '64kB', compression = none)");
fill_twins($primary);

# Some output is listed, more is written but not listed, and a commit is in the journal.
my $session = pause_in($primary, 'compaction_before_manifest:1', "SELECT dyntable.compact('t')");
query($primary, churn());
my $at_backup = digest($primary, 'h');
$primary->backup('compacting');
resume($primary, $session);

my $copy = restore('copy', 'compacting');
is_whole($copy, $at_backup, 'pg_basebackup during compaction');
takes_writes($copy, 'the copy takes writes');

$copy->stop;
command_ok([ 'pg_checksums', $_, '--no-sync', $copy->data_dir ], "pg_checksums $_")
  for qw(--check --disable --enable --check);
$copy->start;
is_whole($copy, digest($copy, 'h'), 'the table is whole after pg_checksums');
$copy->stop;

# A copy whose halves of the file date from before and after its blocks were reused.
my $file = query($primary, q{SELECT pg_relation_filepath('"t$storage"')});
my $torn = $primary->backup_dir . '/torn';
$session = session($primary);
$session->query_safe("SELECT pg_backup_start('torn', true)");
PostgreSQL::Test::RecursiveCopy::copypath($primary->data_dir, $torn,
	filterfn => sub { $_[0] !~ m{^(postmaster\.pid|pg_wal/.*)$} });
fill_twins($primary);
query($primary, 'CHECKPOINT');
my $newer = slurp_file($primary->data_dir . "/$file");
open my $handle, '+<:raw', "$torn/$file" or die "$file: $!";
print $handle substr $newer, 0, int(length($newer) / 16384) * 8192 + 4096;
close $handle or die "$file: $!";
append_to_file("$torn/backup_label",
	$session->query_safe('SET client_min_messages = error; SELECT labelfile FROM pg_backup_stop(false)'));
$session->quit;

# The restore point falls within one commit, and before the end of a prepared transaction.
query($primary, q{
	BEGIN; INSERT INTO t VALUES (-1); INSERT INTO h VALUES (-1); PREPARE TRANSACTION 'p'});
my $at_point = digest($primary, 'h');
my $timestamp = new_timestamp($primary);
$session = pause_in($primary, 'commit_after_publish', churn());
query($primary, "SELECT pg_create_restore_point('point')");
resume($primary, $session);
my $segment = query($primary, qq{
	COMMIT PREPARED 'p'; DROP TABLE t; SELECT pg_walfile_name(pg_switch_wal())});
$primary->poll_query_until('postgres', "SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver")
  or die 'WAL is not archived';

my $past = restore('past', 'torn', "recovery_target_name = point\nrecovery_target_action = promote");
is_whole($past, $at_point, 'recovery to a restore point gives the rows committed before it');
cmp_ok(new_timestamp($past), '>', $timestamp, 'timestamps increase');
query($past, "COMMIT PREPARED 'p'");
is(query($past, 'SELECT k FROM t WHERE k < 0'), -1, 'the prepared transaction can commit');
takes_writes($past, 'the recovered server takes writes');
is(digest($past, 't', $timestamp), $at_point, 'and keeps its history');

done_testing();
