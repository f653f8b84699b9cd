# Concurrent transactions stay atomic and isolated while memory is short and the table
# is being flushed and compacted.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node(
	'concurrency',
	conf => join("\n",
		'dyntable.memory_limit = 16MB',
		'dyntable.cache_size = 1MB',
		'dyntable.max_row_locks = 1024',
		'log_statement = none'));

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

# run_clients(NAME, CLIENTS, TRANSACTIONS, SCRIPT => TEXT, ...): none may fail.
sub run_clients
{
	my ($name, $clients, $transactions, %scripts) = @_;
	my $total = $clients * $transactions;

	$node->pgbench("--no-vacuum --random-seed=1 --client=$clients --transactions=$transactions",
		0, [qr{actually processed: $total/$total}], [qr/\A.*random seed.*\n\z/], $name, \%scripts);
	return;
}

# The padding makes the transfers write several times dyntable.memory_limit.
query(
	q{
	CREATE FOREIGN TABLE accounts (id int PRIMARY KEY, balance bigint,
		padding text OPTIONS (max_inline_hunk_size '1kB'))
		SERVER dyntable OPTIONS (desired_chunk_size '1MB');
	CREATE FOREIGN TABLE transfers (source int, target int, amount int) SERVER dyntable;
	CREATE TABLE heap_accounts (id int PRIMARY KEY, balance bigint);
	INSERT INTO accounts SELECT g, 0, repeat('x', 6000) FROM generate_series(1, 40) g;
	INSERT INTO heap_accounts SELECT id, balance FROM accounts;
	CREATE INDEX by_balance ON accounts (balance);
	CREATE TABLE feed AS SELECT dyntable.generate_timestamp() AS ts, 0::numeric AS moment;

	CREATE FUNCTION expect(holds bool, claim text) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		IF holds IS NOT TRUE THEN
			RAISE 'not true: %', claim;
		END IF;
	END $$;

	CREATE VIEW state AS
		SELECT count(*) = 40 AND sum(balance) = 0 AS balanced,
			coalesce(sum(id * balance), 0) AS moment
		FROM accounts;
	CREATE VIEW transferred AS
		SELECT coalesce(sum((target - source) * amount), 0) AS moment FROM transfers;
});

# Rows are locked in key order, so nothing deadlocks.
my $transfer = q{
	\set source random(1, 39)
	\set target random(:source + 1, 40)
	\set amount random(-100, 100)
	BEGIN;
	UPDATE accounts SET balance = balance - :amount WHERE id = :source;
	INSERT INTO accounts AS a VALUES (:target, :amount)
		ON CONFLICT (id) DO UPDATE SET balance = a.balance + excluded.balance;
	UPDATE heap_accounts SET balance = balance - :amount WHERE id = :source;
	UPDATE heap_accounts SET balance = balance + :amount WHERE id = :target;
	INSERT INTO transfers VALUES (:source, :target, :amount);
};

run_clients(
	'bank transfers', 8, 500,
	'commit@70' => "$transfer COMMIT;",
	'rollback@4' => "$transfer ROLLBACK;",
	'two_phase@4' => qq{$transfer
		PREPARE TRANSACTION 'client :client_id';
		COMMIT PREPARED 'client :client_id';},
	'spilled@1' => q{
		BEGIN;
		SET LOCAL dyntable.write_buffer_size = '64kB';
		UPDATE accounts SET balance = balance + 1 WHERE id <= 15;
		UPDATE accounts SET balance = balance - 1 WHERE id <= 15;
		COMMIT;},
	'statement_snapshot@6' => q{
		SELECT expect(count(*) = 0, 'one snapshot sees heap and dynamic tables alike')
		FROM accounts a FULL JOIN heap_accounts h USING (id)
		WHERE a.balance IS DISTINCT FROM h.balance;},
	'transaction_snapshot@3' => q{
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		SELECT moment, expect(balanced, 'a snapshot is balanced') FROM state \gset
		\sleep 20 ms
		SELECT expect(moment = :moment, 'a snapshot is stable') FROM state;
		SELECT expect(moment = :moment, 'a snapshot covers all tables') FROM transferred;
		COMMIT;},
	'timestamp@3' => q{
		SELECT set_config('dyntable.read_timestamp', dyntable.generate_timestamp()::text, false);
		SELECT moment, expect(balanced, 'the past is balanced') FROM state \gset
		\sleep 20 ms
		SELECT expect(moment = :moment, 'the past is stable') FROM state;
		SELECT expect(moment = :moment, 'a timestamp covers all tables') FROM transferred;
		RESET dyntable.read_timestamp;},
	'index@3' => q{
		BEGIN;
		SET LOCAL dyntable.force_index = by_balance;
		SELECT expect(
			ARRAY(SELECT id FROM accounts WHERE length(padding) > 0 ORDER BY balance, id) =
			ARRAY(SELECT id FROM heap_accounts ORDER BY balance, id), 'an index is in step');
		COMMIT;},
	'change_feed@3' => q{
		BEGIN;
		SELECT ts AS last FROM feed FOR UPDATE \gset
		SELECT dyntable.generate_timestamp() AS next \gset
		UPDATE feed SET ts = :next, moment = moment + (
			SELECT coalesce(sum((new_row).id * ((new_row).balance - (old_row).balance)), 0)
			FROM dyntable.changes(NULL::accounts, :last, :next));
		SELECT expect(moment = (SELECT sum(id * balance) FROM dyntable.as_of(NULL::accounts, ts)),
			'a change feed misses and repeats nothing') FROM feed;
		COMMIT;},
	'maintenance@1' => q{
		\set choice random(1, 8)
		\if :choice = 1
			SELECT dyntable.compact('accounts'), dyntable.compact('transfers');
		\elif :choice <= 3
			SELECT dyntable.flush('accounts'), dyntable.flush('transfers');
		\endif});

is( query('SELECT id, balance FROM accounts ORDER BY id'),
	query('TABLE heap_accounts ORDER BY id'),
	'no update was lost');
is(query('SELECT balanced AND s.moment = t.moment FROM state s, transferred t'),
	't', 'the transfers explain the balances');

# Rows come, go and move among a few keys.  Whatever the dynamic table reports having
# done must then be possible on the heap twin.  Keys only move up, so nothing deadlocks.
query(
	q{
	CREATE FOREIGN TABLE slots (id int PRIMARY KEY, n int) SERVER dyntable
		OPTIONS (min_data_ttl '0', dynamic_store_auto_flush_period '50 ms');
	CREATE TABLE heap_slots (id int PRIMARY KEY, n int);
	CREATE PROCEDURE churn(action int, slot int) LANGUAGE plpgsql AS $$
	DECLARE
		seen int;
	BEGIN
		CASE action
		WHEN 1 THEN
			INSERT INTO slots VALUES (slot, 0) ON CONFLICT DO NOTHING;
			IF FOUND THEN
				INSERT INTO heap_slots VALUES (slot, 0);
			END IF;
			RETURN;
		WHEN 2 THEN
			INSERT INTO slots VALUES (slot, 0) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
			INSERT INTO heap_slots VALUES (slot, 0) ON CONFLICT (id) DO UPDATE SET n = 0;
			RETURN;
		WHEN 3 THEN
			INSERT INTO slots AS s VALUES (slot, 0)
				ON CONFLICT (id) DO UPDATE SET n = s.n + 1 RETURNING n INTO seen;
			INSERT INTO heap_slots AS s VALUES (slot, 0)
				ON CONFLICT (id) DO UPDATE SET n = s.n + 1 WHERE s.n + 1 = seen;
		WHEN 4 THEN
			DELETE FROM slots WHERE id = slot RETURNING n INTO seen;
			DELETE FROM heap_slots WHERE id = slot AND n = seen;
		WHEN 5 THEN
			BEGIN
				UPDATE slots SET id = id + 1 WHERE id = slot RETURNING n INTO seen;
			EXCEPTION WHEN unique_violation THEN
				RETURN;
			END;
			UPDATE heap_slots SET id = id + 1 WHERE id = slot AND n = seen;
		END CASE;
		PERFORM expect(FOUND = (seen IS NOT NULL), 'the twin has the same row');
	END $$;
});

my $churn = q{
	\set action random(1, 5)
	\set slot random(1, 5)
	BEGIN;
	CALL churn(:action, :slot);
};
run_clients(
	'contended keys', 8, 800,
	'churn@80' => "$churn COMMIT;",
	'churn_rollback@8' => "$churn ROLLBACK;",
	'churn_two_phase@5' => qq{$churn
		PREPARE TRANSACTION 'client :client_id';
		COMMIT PREPARED 'client :client_id';},
	'compare@10' => q{
		SELECT expect(count(*) = 0, 'the twins agree')
		FROM slots s FULL JOIN heap_slots h USING (id) WHERE s.n IS DISTINCT FROM h.n;},
	'compact@1' => "SELECT dyntable.compact('slots');");

# The loaders' keys interleave, so locks on key ranges would collide.  Neither commits
# before the other has written everything, so any wait would last for ever.
query(
	q{
	CREATE FOREIGN TABLE loaded (id int PRIMARY KEY, filler text) SERVER dyntable;
	CREATE SEQUENCE arrivals;
	CREATE PROCEDURE meet(arrival_count int) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM nextval('arrivals');
		WHILE (SELECT last_value FROM arrivals) < arrival_count LOOP
			PERFORM pg_sleep(0.01);
		END LOOP;
	END $$;
});
run_clients(
	'two spilled loaders', 2, 1,
	'load' => q{
		SET dyntable.write_buffer_size = '256kB';
		SET statement_timeout = '60s';
		BEGIN;
		INSERT INTO loaded SELECT 2 * g + :client_id, 'first' FROM generate_series(0, 19999) g;
		CALL meet(2);
		INSERT INTO loaded
			SELECT 2 * g + :client_id, 'second' FROM generate_series(39999, 20000, -1) g;
		CALL meet(4);
		COMMIT;});
is(query('SELECT count(*), count(DISTINCT id), max(id) FROM loaded'),
	'80000|80000|79999', 'both loads are complete');

is(query('SELECT v FROM dyntable.tables, dyntable.verify(table_name) v'),
	'', 'verify finds nothing');

done_testing();
