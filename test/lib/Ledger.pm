# Concurrent writers, and a record of what the server promised them.
#
# Each transaction marks its number in one dynamic table and changes rows in another,
# and does the same to their heap twins.
package Ledger;

use strict;
use warnings;

use IPC::Run;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;

my $writer_count = 2;
my $transactions_per_writer = 3000;
my $no_fault = "SET dyntable.fault_injection = '';\n";

my $schema = q{
	CREATE FOREIGN TABLE marks (txn int PRIMARY KEY) SERVER dyntable;
	CREATE FOREIGN TABLE items (writer int, id int, hits int, payload text,
		PRIMARY KEY (writer, id)) SERVER dyntable;
	CREATE TABLE heap_marks (txn int PRIMARY KEY);
	CREATE TABLE heap_items (writer int, id int, hits int, payload text,
		PRIMARY KEY (writer, id));

	CREATE PROCEDURE work(writer int, txn int, row_count int) LANGUAGE plpgsql AS $$
	DECLARE
		side text;
	BEGIN
		FOREACH side IN ARRAY ARRAY['heap_', ''] LOOP
			EXECUTE format('INSERT INTO %smarks VALUES ($1)', side) USING txn;
			EXECUTE format('DELETE FROM %sitems WHERE writer = $1 AND id = $2 %% 1000', side)
				USING writer, txn * 13;
			EXECUTE format('INSERT INTO %sitems AS i
				SELECT $1, ($2 * 7 + g) %% 1000, 1, repeat(md5($2 || ''/'' || g), 6)
				FROM generate_series(1, $3) g
				ON CONFLICT (writer, id)
				DO UPDATE SET hits = i.hits + 1, payload = excluded.payload', side)
				USING writer, txn, row_count;
		END LOOP;
	END $$;
};

# The rows that a transaction writes, and its write buffer.  A small one spans several
# journal pages; a spilled one makes several chunks.
my %sizes = (tiny => [ 3, '16MB' ], small => [ 150, '16MB' ], spilled => [ 1000, '64kB' ]);

sub new
{
	my ($class, $node) = @_;
	my $self = bless { node => $node, last_txn => 0, timestamp => 0, fate => {} }, $class;

	$self->query($schema);
	return $self;
}

# Runs SQL, untouched by faults that are set for the whole server.
sub query
{
	my ($self, $sql) = @_;
	return $self->{node}->safe_psql('postgres', $no_fault . $sql);
}

# transaction(WRITER, SIZE, ENDING)
#
# A psql script that reports each step once the server has acknowledged it.  ENDING is
# commit, rollback or two-phase.
sub transaction
{
	my ($self, $writer, $size, $ending) = @_;
	my ($row_count, $buffer) = @{ $sizes{$size} };
	my $txn = ++$self->{last_txn};
	my %endings = (
		commit => "COMMIT;\n\\echo committed $txn",
		rollback => "\\echo aborted $txn\nROLLBACK;",
		'two-phase' => "PREPARE TRANSACTION '$txn';\n\\echo prepared $txn\n"
		  . "COMMIT PREPARED '$txn';\n\\echo committed $txn");

	return <<~"SQL";
		\\echo begun $txn
		BEGIN;
		SET LOCAL dyntable.write_buffer_size = '$buffer';
		CALL work($writer, $txn, $row_count);
		SELECT 'timestamp ' || dyntable.generate_timestamp();
		$endings{$ending}
		SQL
}

sub record
{
	my ($self, $output) = @_;

	$self->{fate}{$2} = $1 while $output =~ /^(begun|prepared|committed|aborted) (\d+)$/mg;
	$self->{timestamp} = max($self->{timestamp}, $output =~ /^timestamp (\d+)$/mg);
	return;
}

# run(SCRIPT, FAULT): returns what psql printed as errors.
sub run
{
	my ($self, $script, $fault) = @_;
	my ($status, $output, $errors) = $self->{node}
	  ->psql('postgres', "SET dyntable.fault_injection = '$fault';\n$script");

	$self->record($output);
	# After an error, as opposed to a lost connection, there is no doubt.
	$self->record("aborted $1") if $status == 3 && $output =~ /^begun (\d+)\ntimestamp \d+\z/m;
	$self->record("aborted $1") if $status == 3 && $output =~ /^begun (\d+)\z/m;
	return $errors;
}

# start_writers(BETWEEN): returns once they are committing.  They run the SQL in BETWEEN,
# if given, after every few transactions.
sub start_writers
{
	my ($self, $between) = @_;
	my $node = $self->{node};
	my @started;

	for my $writer (1 .. $writer_count)
	{
		my $path = $node->basedir . "/writer_$writer";
		my $script = $no_fault . "SET application_name = writer;\n";

		push @started, $self->{last_txn} + 1;
		for my $i (1 .. $transactions_per_writer)
		{
			my $ending = $i % 7 == 0 ? 'rollback' : $i % 5 == 0 ? 'two-phase' : 'commit';

			$script .= $self->transaction($writer, $i % 31 == 0 ? 'spilled' : 'tiny', $ending);
			$script .= "$between;\n" if $between && $i % 4 == 0;
		}
		unlink "$path.sql";
		append_to_file("$path.sql", $script);
		$self->{writers}{$path} = IPC::Run::start(
			[ qw(psql -XAtq -v ON_ERROR_STOP=1 -d), $node->connstr('postgres'), '-f', "$path.sql" ],
			'<', '/dev/null', '>', "$path.out", '2>', "$path.err");
	}

	$self->query(
		qq{SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default}s';
		DO \$\$ BEGIN
			WHILE (SELECT count(*) FROM heap_marks
				   WHERE txn IN (@{[ join ', ', @started ]})) < $writer_count LOOP
				PERFORM pg_sleep(0.005);
			END LOOP;
		END \$\$});
	return;
}

# Ends the writers that a crash has not.
sub stop_writers
{
	my ($self) = @_;
	my $errors = '';

	$self->query(
		q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = 'writer';
		DO $$ BEGIN
			WHILE EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'writer') LOOP
				PERFORM pg_sleep(0.005), pg_stat_clear_snapshot();
			END LOOP;
		END $$});
	for my $path (keys %{ $self->{writers} })
	{
		delete($self->{writers}{$path})->finish;
		$self->record(slurp_file("$path.out"));
		$errors .= join '', slurp_file("$path.err") =~ /(ERROR: .*\n)/g;
	}
	is($errors, '', 'the other writers met no error');
	return;
}

sub digest
{
	my ($side) = @_;
	return qq{
		SELECT count(*), sum(hashint4(txn)) FROM ${side}marks
		UNION ALL SELECT count(*), sum(hashtext(i::text)) FROM ${side}items i;};
}

# Commits and rolls back, in turn, the transactions that were left prepared.
sub finish_prepared
{
	my ($self) = @_;
	my $script = '';

	for my $txn (split /\n/, $self->query('SELECT gid FROM pg_prepared_xacts'))
	{
		my $commit = ++$self->{finished} % 2;

		$script .= ($commit ? 'COMMIT' : 'ROLLBACK') . " PREPARED '$txn';\n";
		$self->{fate}{$txn} = $commit ? 'committed' : 'aborted';
	}
	$self->query($script) if $script;
	return;
}

# Stops the writers, and checks the tables against all that was ever acknowledged.
sub check
{
	my ($self) = @_;

	$self->stop_writers;
	$self->finish_prepared;

	my ($marks, $problems, $now, $heap, $dynamic, $at_now, $at_last_check) = split /^--\n/m,
	  $self->query(
		join "\n\\echo --\n",
		'SELECT txn FROM marks;',
		"SELECT * FROM dyntable.verify('marks'); SELECT * FROM dyntable.verify('items');",
		"SELECT dyntable.generate_timestamp() AS now \\gset\n\\echo :now",
		digest('heap_'),
		digest(''),
		'SET dyntable.read_timestamp = :now;' . digest(''),
		$self->{checked_at}
		? "SET dyntable.read_timestamp = $self->{checked_at};" . digest('')
		: '',
		'\echo end');
	my %marked = map { $_ => 1 } split /\n/, $marks;
	my $fate = $self->{fate};

	# No writer rolls back what it has prepared, so that counts as a promise too.
	is(join(' ', grep { $fate->{$_} =~ /committed|prepared/ && !$marked{$_} } keys %$fate),
		'', 'every acknowledged commit is there');
	is(join(' ', grep { ($fate->{$_} // 'aborted') eq 'aborted' } keys %marked),
		'', 'nothing aborted is there');
	is($dynamic, $heap, 'heap and dynamic tables agree');
	is($at_now, $heap, 'a read at the current timestamp agrees');
	is($at_last_check, $self->{checked_digest}, 'the past is unchanged') if $self->{checked_at};
	is($problems, '', 'verify finds nothing');
	cmp_ok($now, '>', $self->{timestamp}, 'timestamps still increase');

	# What was in doubt is now known, and must not change.
	$fate->{$_} = $marked{$_} ? 'committed' : 'aborted' for keys %$fate;
	$self->{timestamp} = $self->{checked_at} = $now + 0;
	$self->{checked_digest} = $heap;
	return;
}

# survives_fault(POINT, ACTION, SCRIPT): runs a script into a fault, beside the writers.
sub survives_fault
{
	my ($self, $point, $action, $script) = @_;
	my $node = $self->{node};
	my $offset = -s $node->logfile;

	$self->start_writers;
	my $errors = $self->run($script, "$point:$action");
	my $reached = ok(slurp_file($node->logfile, $offset) =~ /fault injected at "$point"/,
		'the point was reached');

	if ($action eq 'error')
	{
		like($errors, qr/ERROR: +fault injected/, 'the client got the error');
	}
	elsif ($reached)
	{
		$node->wait_for_log(qr/ready to accept connections/, $offset);
	}
	$self->check;
	return;
}

# Empties the tables.  What they still occupy after that has leaked.
sub check_space_returns
{
	my ($self) = @_;
	my $size = q{SELECT sum(disk_bytes) FROM dyntable.tables};

	note 'bytes in use: ' . $self->query($size);
	$self->query(
		qq{ALTER FOREIGN TABLE $_ OPTIONS (ADD min_data_ttl '0');
		DELETE FROM $_}) for qw(marks items);
	ok( $self->{node}->poll_query_until(
			'postgres', qq{
			SELECT dyntable.compact('marks'), dyntable.compact('items') \\g /dev/null
			SELECT ($size) <= 512 * 1024 AND NOT EXISTS (SELECT FROM dyntable.chunks)}),
		'no disk space has leaked'
	) or diag 'bytes in use: ' . $self->query($size);
	return;
}

1;
