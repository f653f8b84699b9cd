\echo '\n== A dynamic table is a foreign table with a primary key.\n'
CREATE FOREIGN TABLE accounts (
    id      bigint PRIMARY KEY,
    email   text NOT NULL,
    balance numeric NOT NULL CHECK (balance >= 0)
) SERVER dyntable;

\echo '\n== Load it.\n'
\timing on
INSERT INTO accounts
SELECT i, 'user' || i || '@example.com', 100 FROM generate_series(1, 300000) AS i;
\timing off
SELECT dyntable.flush('accounts') \g /dev/null
ANALYZE accounts;

\echo '\n== Look rows up by key. A range comes back in key order, with no sort.\n'
SELECT * FROM accounts WHERE id = 123456;
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)
SELECT * FROM accounts WHERE id < 200000 ORDER BY id DESC LIMIT 3;

\echo '== Note the time, then change rows in an ordinary transaction.\n'
SELECT dyntable.generate_timestamp() AS before \gset
BEGIN;
UPDATE accounts SET balance = balance - 30 WHERE id = 1;
UPDATE accounts SET balance = balance + 30 WHERE id = 2;
DELETE FROM accounts WHERE id = 3;
COMMIT;
SELECT * FROM accounts WHERE id <= 4 ORDER BY id;

\echo '== Read the table as it was before that transaction.\n'
SET dyntable.read_timestamp = :before;
SELECT * FROM accounts WHERE id <= 4 ORDER BY id;
RESET dyntable.read_timestamp;

\echo '\n== Workers flush writes to sorted chunks, and merge those. Do both now.\n'
SELECT dyntable.flush('accounts') \g /dev/null
SELECT origin, min_key, max_key, row_count, tombstone_count, data_bytes
FROM dyntable.chunks;
SELECT dyntable.compact('accounts') \g /dev/null
SELECT table_name, chunk_count, pg_size_pretty(data_bytes) AS data FROM dyntable.tables;

\echo '== One row is gone, the transfer adds up, and every checksum holds.\n'
SELECT count(*), sum(balance) FROM accounts;
SELECT count(*) AS problems FROM dyntable.verify('accounts');
