# A commit in doubt leaves the rows after it without indexes.  A cursor among them keeps its place.
use strict;
use warnings;

use DynTest;
use Test::More;
use Twin;

my $node = start_node('primary');

for my $fate ('commit', 'abort')
{
	query($node, "CREATE TABLE q_$fate (v int) USING dyntable; INSERT INTO q_$fate VALUES (1)");
	my $doubter = pause_in($node, 'commit_before_record', "INSERT INTO q_$fate VALUES (-1), (-2)");
	my $reader = session($node);

	query($node, "SET dyntable.fault_injection = '';
		INSERT INTO q_$fate VALUES (2), (3); INSERT INTO q_$fate VALUES (4), (5), (6)");
	is($reader->query_safe("BEGIN; DECLARE c CURSOR FOR SELECT v FROM q_$fate; FETCH 5 c") =~ tr/\n/ /r,
		'1 2 3 4 5', 'a cursor passes the commit');

	query($node, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'INSERT%(-1)%'")
	  if $fate eq 'abort';
	set_fault($node, '') if $fate eq 'commit';
	$doubter->query('SELECT');
	$doubter->quit;
	set_fault($node, '');

	# Another statement makes the cursor's session load the new manifest.
	query($node, "SELECT dyntable.flush('q_$fate')");
	is($reader->query_safe("SELECT count(*) FROM q_$fate"), $fate eq 'commit' ? 8 : 6, "the $fate takes effect");
	is($reader->query_safe('FETCH ALL c'), '6', 'and the cursor goes on where it was');
	$reader->quit;
}

done_testing();
