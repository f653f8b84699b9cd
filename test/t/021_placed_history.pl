# Retention, deltas and queues give the same answers wherever the rows are.
use strict;
use warnings;

use DynTest;
use Placement;
use Test::More;

# With no snapshot of autovacuum's or a worker's about, a merge drops all that it may.
my $node = start_node('main', conf => "autovacuum = off\nlog_statement = none\nmax_worker_processes = 0");
my $versions = q{SELECT sum(version_count), sum(tombstone_count) FROM dyntable.chunk_status('t');};

create_placer($node);

in_each_placement($node, 'compaction keeps the newest value of each column', <<"SQL");
CREATE TABLE t (k int PRIMARY KEY, a int OPTIONS (lock 'a'), b int OPTIONS (lock 'b')) WITH (min_data_ttl = 0);
INSERT INTO t VALUES (1, NULL, 4);
UPDATE t SET b = 3;
UPDATE t SET a = 20;
UPDATE t SET a = 2;
SELECT dyntable.compact('t');
TABLE t; -- => 1|2|3
$versions -- => 1|0
SQL

in_each_placement($node, "the newest version's time decides for the whole row", <<"SQL");
CREATE TABLE t (k int PRIMARY KEY, a int, ends date)
	WITH (ttl_column = ends, ttl_after = '99 years', min_data_ttl = 0);
INSERT INTO t VALUES (1, 1, '2200-01-01'), (2, 2, '2000-01-01');
UPDATE t SET ends = '2000-01-01' WHERE k = 1;
UPDATE t SET ends = '2200-01-01' WHERE k = 2;
ALTER TABLE t SET (ttl_after = 0);
SELECT dyntable.compact('t');
SELECT k, a FROM t; -- => 2|2
$versions -- => 1|0
SQL

in_each_placement($node, 'a merging flush keeps recent history, and no second tombstone in a row', <<"SQL");
CREATE TABLE t (k int PRIMARY KEY) WITH (merge_rows_on_flush = on);
DELETE FROM t WHERE k = 1;
INSERT INTO t VALUES (1);
DELETE FROM t WHERE k = 1;
DELETE FROM t WHERE k = 1;
INSERT INTO t VALUES (1);
DELETE FROM t WHERE k = 1;
SELECT dyntable.flush('t');
$versions -- => 4|2
SQL

in_each_placement($node, 'with no retention at all, a row expires at its commit and leaves no chunk', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY) WITH (merge_rows_on_flush = on,
	min_data_versions = 0, max_data_versions = 0, min_data_ttl = 0, max_data_ttl = 0);
INSERT INTO t VALUES (1) RETURNING k; -- => 1
TABLE t; -- => none
SELECT dyntable.unmount('t');
SELECT count(*) FROM dyntable.chunk_status('t'); -- => 0
SQL

in_each_placement($node, 'a timestamp that compaction has passed stays refused after a remount', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY) WITH (min_data_ttl = 0, min_data_versions = 0);
INSERT INTO t VALUES (1);
SELECT dyntable.generate_timestamp() AS ts \gset
SELECT k FROM dyntable.as_of(NULL::t, :ts); -- => 1
SELECT dyntable.compact('t');
SELECT k FROM dyntable.as_of(NULL::t, :ts); -- => ERROR 72000
SELECT dyntable.unmount('t');
SELECT dyntable.mount('t');
SELECT k FROM dyntable.as_of(NULL::t, :ts); -- => ERROR 72000
SQL

in_each_placement($node, 'the past is right or refused once compaction has outlived a rule of expiry', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, v int UNIQUE, ends date) WITH (ttl_column = ends, min_data_ttl = 0);
INSERT INTO t VALUES (1, 1, '2000-01-01'), (2, 2, NULL);
SELECT dyntable.create_snapshot('t', 'strict') AS strict \gset
ALTER TABLE t RESET (ttl_column);
INSERT INTO t VALUES (3, 1, '2000-01-01');
SELECT dyntable.create_snapshot('t', 'lax') AS lax \gset
ALTER TABLE t SET (ttl_column = ends);
SELECT dyntable.create_snapshot('t', 'strict_again');
SELECT dyntable.compact('t');
SELECT k FROM dyntable.as_of(NULL::t, :strict); -- => 2
SELECT dyntable.drop_snapshot('t', 'strict');
SELECT dyntable.compact('t');
SELECT k FROM dyntable.as_of(NULL::t, :strict); -- => ERROR 72000
SELECT k FROM dyntable.as_of(NULL::t, :lax) ORDER BY k; -- => 2; 3
SELECT dyntable.drop_snapshot('t', 'lax');
SELECT dyntable.compact('t');
SELECT k FROM dyntable.as_of(NULL::t, :lax); -- => ERROR 72000
SELECT k FROM dyntable.as_of(NULL::t, 'strict_again'); -- => 2
SELECT k FROM dyntable.as_of(NULL::t, 'strict_again') WHERE v = 1; -- => none
SQL

in_each_placement($node, 'changes has the whole rows that were written after a timestamp', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, u text, v text);
INSERT INTO t VALUES (1, 'u1', 'v1');
SELECT dyntable.generate_timestamp() AS early \gset
UPDATE t SET u = 'u2';
INSERT INTO t VALUES (2, NULL, 'v3');
SELECT dyntable.generate_timestamp() AS late \gset
SELECT (new_row).* FROM dyntable.changes(NULL::t, :early, :late); -- => 1|u2|v1; 2|null|v3
SELECT op FROM dyntable.changes(NULL::t, :late, dyntable.generate_timestamp()); -- => none
SQL

my $counter = <<'SQL';
CREATE TABLE t (k int PRIMARY KEY, n int OPTIONS (aggregate 'sum')) WITH (min_data_ttl = 0);
DEALLOCATE ALL;
PREPARE add(int) AS INSERT INTO t VALUES (1, $1)
	ON CONFLICT (k) DO UPDATE SET n = coalesce(t.n, 0) + excluded.n;
SQL

in_each_placement($node, 'compaction folds only the deltas that no reader tells apart', $counter . <<"SQL");
EXECUTE add(1);
EXECUTE add(2);
SELECT dyntable.create_snapshot('t', 'pin');
EXECUTE add(10);
SELECT dyntable.compact('t');
$versions -- => 2|0
SELECT t.n, past.n FROM t, dyntable.as_of(NULL::t, 'pin') past; -- => 13|3
SELECT dyntable.drop_snapshot('t', 'pin');
SELECT dyntable.compact('t');
$versions -- => 1|0
SELECT n FROM t; -- => 13
SQL

for my $merges (qw(off on))
{
	in_each_placement($node, "a delete or an overwrite restarts a sum, with merge_rows_on_flush $merges",
		$counter . <<"SQL");
ALTER TABLE t SET (merge_rows_on_flush = $merges);
EXECUTE add(1000);
DELETE FROM t;
TABLE t; -- => none
EXECUTE add(10);
EXECUTE add(20);
SELECT n FROM t; -- => 30
SELECT dyntable.unmount('t'), dyntable.mount('t');
EXECUTE add(300);
SELECT dyntable.compact('t');
SELECT n FROM t; -- => 330
EXECUTE add(1);
UPDATE t SET n = 2;
EXECUTE add(10);
SELECT dyntable.flush('t');
SELECT n FROM t; -- => 12
UPDATE t SET n = NULL;
EXECUTE add(2);
SELECT n FROM t; -- => 2
BEGIN;
EXECUTE add(1);
UPDATE t SET n = 2;
EXECUTE add(3);
COMMIT;
SELECT n FROM t; -- => 5
SQL
}

in_each_placement($node, 'a null delta leaves each aggregate as it is', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, total int OPTIONS (aggregate 'sum'), low int OPTIONS (aggregate 'min'),
	high int OPTIONS (aggregate 'max'), origin int OPTIONS (aggregate 'first'), turn int OPTIONS (shared_write 'on'));
DEALLOCATE ALL;
PREPARE add(int, int) AS INSERT INTO t VALUES (1, $2, $2, $2, $2, $1) ON CONFLICT (k) DO UPDATE
	SET total = coalesce(t.total, 0) + coalesce(excluded.total, 0), low = least(t.low, excluded.low),
	high = greatest(t.high, excluded.high), origin = coalesce(t.origin, excluded.origin), turn = excluded.turn;
EXECUTE add(1, NULL);
TABLE t; -- => 1|null|null|null|null|1
EXECUTE add(2, 10);
EXECUTE add(3, NULL);
TABLE t; -- => 1|10|10|10|10|3
EXECUTE add(4, 20);
TABLE t; -- => 1|30|10|20|10|4
SQL

in_each_placement($node, 'a column that becomes a sum starts from its last value', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, n int);
INSERT INTO t VALUES (1, 10);
UPDATE t SET n = 20;
ALTER TABLE t ALTER n OPTIONS (aggregate 'sum');
SELECT n FROM t; -- => 20
UPDATE t SET n = n + 10;
SELECT n FROM t; -- => 30
SQL

in_each_placement($node, 'dict_sum adds nested leaves, and drops those that reach zero', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, d jsonb OPTIONS (aggregate 'dict_sum'));
INSERT INTO t VALUES (1, '{"a": 11, "b": {"c": {"d": 7}}, "h": 5}');
UPDATE t SET d = dyntable.dict_sum(d, '{"a": 3, "b": {"c": {"d": 17}}}');
SELECT d FROM t; -- => {"a": 14, "b": {"c": {"d": 24}}, "h": 5}
UPDATE t SET d = dyntable.dict_sum(d, '{"a": -14, "b": {"c": {"d": -24}}}');
SELECT d FROM t; -- => {"h": 5}
SQL

in_each_placement($node, 'the cumulative weight counts trimmed rows', <<'SQL');
CREATE TABLE q (s text, "$cumulative_data_weight" bigint);
INSERT INTO q VALUES ('abc'), ('ab'), ('a');
INSERT INTO q VALUES ('ab'), ('abc');
INSERT INTO q VALUES ('abcd'), ('abcde');
SELECT "$cumulative_data_weight" FROM q ORDER BY 1; -- => 12; 23; 33; 44; 56; 69; 83
SELECT dyntable.trim('q', 0, 4);
INSERT INTO q VALUES ('abcd');
SELECT "$cumulative_data_weight" FROM q ORDER BY 1; -- => 56; 69; 83; 96
SQL

in_each_placement($node, 'resharding a queue moves no row, and brings no trimmed one back', <<'SQL');
CREATE TABLE q ("$tablet_index" bigint, "$row_index" bigint, n int) WITH (tablet_count = 3);
INSERT INTO q ("$tablet_index", n) VALUES (0, 0), (1, 1), (2, 2);
INSERT INTO q ("$tablet_index", n) VALUES (0, 100), (1, 101), (2, 102);
SELECT dyntable.trim('q', 0, 1), dyntable.trim('q', 2, 1);
SELECT dyntable.reshard('q', 2, first_tablet => 1, last_tablet => 1); -- => ERROR 42809
SELECT dyntable.reshard('q', 5);
INSERT INTO q ("$tablet_index", n) VALUES (4, 4);
SELECT dyntable.reshard('q', 1);
SELECT dyntable.compact('q');
SELECT * FROM q ORDER BY 1, 2; -- => 0|1|100; 1|0|1; 1|1|101; 2|1|102; 4|0|4
SQL

in_each_placement($node, "a writer that names its tablet keeps its order, or is told of the reshard", <<'SQL');
CREATE TABLE q ("$tablet_index" bigint, step int) WITH (tablet_count = 2);
SELECT dyntable.register_consumer('q', 'c');
INSERT INTO q SELECT 1, generate_series(1, 50);
SELECT dyntable.reshard('q', 4);
INSERT INTO q SELECT 1, generate_series(51, 100);
SELECT dyntable.reshard('q', 1);
INSERT INTO q VALUES (1, 101); -- => ERROR 22023
SELECT count(*), bool_and(step = ordinality) FROM dyntable.consume(NULL::q, 'c', 999) WITH ORDINALITY; -- => 100|t
SQL

in_each_placement($node, 'auto_trim spares retained_rows, and heeds only vital consumers', <<'SQL');
CREATE TABLE q (n int) WITH (auto_trim = on, retained_rows = 3);
SELECT dyntable.register_consumer('q', 'vital'), dyntable.register_consumer('q', 'other', false);
INSERT INTO q SELECT generate_series(0, 4);
SELECT dyntable.advance_consumer('q', 'vital', 0, 3), dyntable.advance_consumer('q', 'other', 0, 5);
SELECT dyntable.flush('q');
SELECT min(n), max(n) FROM q; -- => 2|4
INSERT INTO q SELECT generate_series(5, 9);
SELECT dyntable.flush('q');
SELECT min(n), max(n) FROM q; -- => 3|9
SQL

in_each_placement($node, 'expiry does not spare retained_rows', <<'SQL');
CREATE TABLE q (ends date) WITH (ttl_column = ends, auto_trim = on, retained_rows = 2);
INSERT INTO q VALUES ('2000-01-01'), ('2000-01-01'), (NULL);
SELECT count(*) FROM q; -- => 1
SQL

done_testing();
