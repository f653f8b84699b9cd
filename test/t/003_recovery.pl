# Moments at which a crash, or a prepared transaction, could show what never committed.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node('recovery', conf => 'wal_writer_delay = 10s');

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

sub crash
{
	$node->stop('immediate');
	$node->start;
	return;
}

query(
	q{
	CREATE TABLE loaded (k int PRIMARY KEY, v text) USING dyntable;
	CREATE TABLE plain (k int)});

# The child's id is in no WAL record, so it is handed out again after the crash.
query('SELECT count(*) FROM loaded');
$node->psql(
	'postgres', q{
	SET dyntable.write_buffer_size = '64kB';
	BEGIN;
	SAVEPOINT child;
	INSERT INTO loaded VALUES (0, '');
	RELEASE child;
	INSERT INTO loaded SELECT g, '' FROM generate_series(1, 5000) g;
	SET dyntable.fault_injection = 'commit_before_timestamp:crash';
	COMMIT;});
$node->poll_query_until('postgres', 'SELECT true') or die 'no restart';
query(join(' ', map { "INSERT INTO plain VALUES ($_);" } 1 .. 3));
is(query('SELECT count(*) FROM loaded'),
	0, 'a load that crashed is not committed by a later transaction');

# The file grows at once; the WAL of its first page may not have been written.
query('CREATE TABLE untouched (k int PRIMARY KEY) USING dyntable; CHECKPOINT');
query(
	q{
	SET synchronous_commit = off;
	INSERT INTO untouched VALUES (1);});
crash();
query('INSERT INTO untouched VALUES (2)');
is(query('SELECT max(k) FROM untouched'),
	2, 'a table survives the loss of its first write');

query(
	q{
	CREATE TABLE locked (k int PRIMARY KEY) USING dyntable;
	CREATE TABLE emptied (k int PRIMARY KEY) USING dyntable;
	BEGIN;
	LOCK TABLE locked;
	TRUNCATE emptied;
	INSERT INTO locked VALUES (1);
	INSERT INTO emptied VALUES (1);
	PREPARE TRANSACTION 'both';});
my $between = query('SELECT dyntable.generate_timestamp()');
query(q{COMMIT PREPARED 'both'});

my $then = "SET dyntable.read_timestamp = $between;";
is(query("$then SELECT count(*) FROM locked"),
	0, 'a locked table shows nothing before COMMIT PREPARED');
like(
	($node->psql('postgres', "$then SELECT count(*) FROM emptied"))[2],
	qr/too old for dynamic table "emptied"/,
	'an emptied table cannot be read before COMMIT PREPARED');
is(query('SELECT * FROM locked, emptied'), '1|1', 'both have committed');

done_testing();
