# Transactions, conditions, DDL and privileges give the same answers wherever the rows are.
use strict;
use warnings;

use DynTest;
use Placement;
use Test::More;

my $node = start_node('main', conf => "autovacuum = off\nlog_statement = none");

create_placer($node);

in_each_placement($node, 'a rollback undoes loads, DROP and TRUNCATE', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, v int);
INSERT INTO t VALUES (-1, 10);
INSERT INTO t VALUES (-2, 20);
INSERT INTO t VALUES (-3, 30);
BEGIN;
INSERT INTO t SELECT g, g FROM generate_series(1, 2000) g;
ROLLBACK;
BEGIN;
SET LOCAL dyntable.write_buffer_size = '64kB';
INSERT INTO t SELECT g, g FROM generate_series(1, 2000) g;
SELECT count(pending_xid) > 0 FROM dyntable.chunk_status('t'); -- => t
ROLLBACK;
BEGIN;
DROP TABLE t;
ROLLBACK;
BEGIN;
TRUNCATE t;
ROLLBACK;
SELECT v FROM t ORDER BY k; -- => 30; 20; 10
SQL

in_each_placement($node, 'deleted keys stay away through compaction and a split', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY) WITH (min_data_ttl = 0);
INSERT INTO t SELECT generate_series(1, 1000);
DELETE FROM t WHERE k BETWEEN 301 AND 700;
SELECT dyntable.reshard('t', pivot_keys => '[[500]]');
SELECT count(*) FROM t; -- => 600
SELECT dyntable.compact('t', 1);
SELECT count(*) FROM t; -- => 600
SELECT dyntable.reshard('t', 1), dyntable.compact('t');
SELECT count(*), count(*) FILTER (WHERE k BETWEEN 301 AND 700) FROM t; -- => 600|0
SELECT k FROM t WHERE k IN (300, 301, 499, 500, 700, 701) ORDER BY k; -- => 300; 701
SQL

in_each_placement($node, "the stored order serves no other collation", <<'SQL');
CREATE TABLE t (k text COLLATE "en-x-icu" PRIMARY KEY);
INSERT INTO t VALUES ('pear'), ('Quince');
INSERT INTO t VALUES ('fig'), ('Kiwi');
INSERT INTO t VALUES ('yuzu');
SELECT k FROM t ORDER BY k; -- => fig; Kiwi; pear; Quince; yuzu
SELECT k FROM t ORDER BY k COLLATE "C"; -- => Kiwi; Quince; fig; pear; yuzu
SELECT k FROM t WHERE k < 'g' COLLATE "C" ORDER BY k; -- => fig; Kiwi; Quince
SELECT min(k), min(k COLLATE "C") FROM t; -- => fig|Kiwi
SQL

in_each_placement($node, 'filters go by equality, not by spelling', <<'SQL');
CREATE COLLATION blind (provider = icu, locale = '@colStrength=secondary', deterministic = false);
CREATE TABLE refused (k text COLLATE blind PRIMARY KEY); -- => ERROR 0A000
CREATE TABLE t (n numeric, f float8, city text COLLATE blind, m numeric, g float8, PRIMARY KEY (n, f))
	WITH (optimize_for = scan, bloom_filter_columns = 'm, g');
ALTER TABLE t SET (bloom_filter_columns = city); -- => ERROR 0A000
INSERT INTO t VALUES (2.50, '-0', 'Bergen', 2.50, '-0');
INSERT INTO t VALUES (2.5, 0); -- => ERROR 23505
SELECT n FROM t WHERE city = 'BERGEN'; -- => 2.50
SELECT n FROM t WHERE m = 2.5; -- => 2.50
SELECT n FROM t WHERE g = 0; -- => 2.50
DELETE FROM t WHERE city = 'bergen' AND n = 2.5 AND f = 0 RETURNING city, f; -- => Bergen|-0
TABLE t; -- => none
SQL

in_each_placement($node, 'NaN equals itself, and is the greatest float', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, x float8);
INSERT INTO t VALUES (1, 4), (2, 'NaN');
INSERT INTO t VALUES (3, '-Infinity'), (4, NULL);
INSERT INTO t VALUES (5, 'NaN');
SELECT count(*) FROM t WHERE x <> 'NaN'; -- => 2
SELECT k FROM t WHERE x > 'Infinity' ORDER BY k; -- => 2; 5
SELECT min(x), max(x) FROM t; -- => -Infinity|NaN
SQL

in_each_placement($node, 'a new type or collation converts the rows, also through a parent', <<'SQL');
CREATE TABLE parent (k text COLLATE "en-x-icu" NOT NULL, v int, part int) PARTITION BY LIST (part);
CREATE TABLE t PARTITION OF parent (PRIMARY KEY (k)) DEFAULT;
INSERT INTO t VALUES ('a', 12);
INSERT INTO t VALUES ('B', 4);
ALTER TABLE parent ALTER v TYPE float8;
SELECT k, v / 8 FROM t ORDER BY k; -- => a|1.5; B|0.5
INSERT INTO t VALUES ('c', 2);
ALTER TABLE parent ALTER k TYPE text COLLATE "C";
SELECT k, v / 8 FROM t ORDER BY k; -- => B|0.5; a|1.5; c|0.25
SELECT k FROM t WHERE k < 'a'; -- => B
SQL

in_each_placement($node, 'constraints hold for updates, counters, COPY and routed rows', <<'SQL');
CREATE TABLE parent (k int NOT NULL, v int) PARTITION BY RANGE (k);
CREATE TABLE t (k int PRIMARY KEY, v int OPTIONS (aggregate 'sum') NOT NULL CHECK (v >= 0));
ALTER TABLE parent ATTACH PARTITION t FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF parent (PRIMARY KEY (k)) FOR VALUES FROM (10) TO (20);
INSERT INTO parent VALUES (1, -5); -- => ERROR 23514
INSERT INTO parent VALUES (1, NULL); -- => ERROR 23502
INSERT INTO parent VALUES (1, 5), (11, 0);
UPDATE t SET v = v - 3;
UPDATE t SET v = v - 3; -- => ERROR 23514
INSERT INTO t VALUES (1, 3) ON CONFLICT (k) DO UPDATE SET v = t.v - excluded.v; -- => ERROR 23514
UPDATE t SET v = v + NULL; -- => ERROR 23502
COPY parent FROM PROGRAM 'echo 2,-1' (FORMAT csv); -- => ERROR 23514
COPY parent FROM PROGRAM 'echo 2,' (FORMAT csv); -- => ERROR 23502
COPY parent FROM PROGRAM 'echo 2,2; echo 12,12' (FORMAT csv);
ALTER TABLE t ADD CHECK (v > 100); -- => ERROR 23514
UPDATE parent SET k = 15 WHERE k = 1; -- => ERROR 0A000
SELECT tableoid::regclass, * FROM parent ORDER BY k; -- => t|1|2; t|2|2; high|11|0; high|12|12
SQL

in_each_placement($node, 'neither a cursor nor a statement sees later writes', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY);
INSERT INTO t VALUES (1);
INSERT INTO t VALUES (2);
BEGIN;
INSERT INTO t VALUES (3);
DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k;
INSERT INTO t VALUES (4);
FETCH ALL FROM c; -- => 1; 2; 3
UPDATE t SET k = k + 10;
INSERT INTO t SELECT k + 100 FROM t;
COMMIT;
SELECT k FROM t ORDER BY k; -- => 11; 12; 13; 14; 111; 112; 113; 114
SQL

in_each_placement($node, 'a released savepoint rolls back with its parent', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 1);
BEGIN;
INSERT INTO t VALUES (2, 1);
SAVEPOINT parent;
SAVEPOINT child;
UPDATE t SET v = 2;
RELEASE child;
SELECT sum(v) FROM t; -- => 4
ROLLBACK TO parent;
DO $$ BEGIN INSERT INTO t VALUES (5, 5), (1, 1); EXCEPTION WHEN unique_violation THEN END $$;
COMMIT;
SELECT * FROM t ORDER BY k; -- => 1|1; 2|1
SQL

in_each_placement($node, 'an expired row frees its unique value, and uncovers no older one', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, v int UNIQUE, ends date) WITH (ttl_column = ends, min_data_ttl = 0);
INSERT INTO t VALUES (1, 50), (2, 60);
UPDATE t SET ends = '2000-01-01';
TABLE t; -- => none
SET dyntable.force_index = t_v_key;
SELECT k FROM t WHERE v = 50; -- => none
INSERT INTO t VALUES (3, 50);
SELECT dyntable.compact('t');
INSERT INTO t VALUES (4, 60);
SELECT k FROM t WHERE v IN (50, 60) ORDER BY v; -- => 3; 4
RESET dyntable.force_index;
SELECT k FROM t ORDER BY k; -- => 3; 4
SQL

in_each_placement($node, 'identity, upserts and row locks work together', <<'SQL');
CREATE TABLE t (k int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, v int);
INSERT INTO t (v) VALUES (1) RETURNING k; -- => 1
INSERT INTO t VALUES (1, 9) ON CONFLICT (k) DO UPDATE SET v = excluded.v RETURNING v; -- => 9
SELECT v FROM t WHERE k = 1 FOR UPDATE; -- => 9
SQL

$node->safe_psql('postgres', 'CREATE ROLE viewer');
in_each_placement($node, 'a grant of one column gives no more than that', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 1);
SELECT current_schema AS schema \gset
GRANT USAGE ON SCHEMA :schema TO viewer;
GRANT SELECT (k) ON t TO viewer;
SET ROLE viewer;
TRUNCATE t; -- => ERROR 42501
SELECT v FROM t WHERE k = 1; -- => ERROR 42501
SELECT max(v) FROM t; -- => ERROR 42501
SELECT v FROM dyntable.as_of(NULL::t, now()); -- => ERROR 42501
SELECT dyntable.reshard('t', 1); -- => ERROR 42501
SELECT k FROM t; -- => 1
RESET ROLE;
SQL

in_each_placement($node, 'a row that is written anew has nothing of the deleted one', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, a int OPTIONS (lock 'a'), b numeric OPTIONS (lock 'b'), c text);
INSERT INTO t VALUES (1, 1, 1, 'old');
DELETE FROM t;
INSERT INTO t (k, b) VALUES (1, 3.15) ON CONFLICT (k) DO UPDATE SET b = excluded.b;
BEGIN;
INSERT INTO t VALUES (2, 1, 1, 'old');
DELETE FROM t WHERE k = 2;
INSERT INTO t (k, b) VALUES (2, 3.15) ON CONFLICT (k) DO UPDATE SET b = excluded.b;
COMMIT;
SELECT * FROM t ORDER BY k; -- => 1|null|3.15|null; 2|null|3.15|null
SQL

in_each_placement($node, 'an upsert must supply a NOT NULL column, and an update need not', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, needed int NOT NULL, optional int);
INSERT INTO t VALUES (1, 1, 1);
INSERT INTO t (k, optional) VALUES (1, 2)
	ON CONFLICT (k) DO UPDATE SET optional = excluded.optional; -- => ERROR 23502
INSERT INTO t (k, needed) VALUES (1, 3) ON CONFLICT (k) DO UPDATE SET needed = excluded.needed;
TABLE t; -- => 1|3|1
UPDATE t SET optional = 4;
TABLE t; -- => 1|3|4
SQL

in_each_placement($node, 'a computed key column can be searched, but not written', <<'SQL');
CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a * 100 + 3) STORED, PRIMARY KEY (a, b));
INSERT INTO t VALUES (1);
INSERT INTO t VALUES (2, 203); -- => ERROR 428C9
SELECT b FROM t WHERE a = 1; -- => 103
SELECT a FROM t WHERE a = 1 AND b = 104; -- => none
DELETE FROM t WHERE a = 1 AND b = 103 RETURNING a; -- => 1
SQL

in_each_placement($node, 'a column that joins the key needs a value in every row', <<'SQL');
CREATE TABLE t (a int PRIMARY KEY);
INSERT INTO t VALUES (77);
ALTER TABLE t ADD b int, OPTIONS (SET key 'a, b'); -- => ERROR 23502
ALTER TABLE t ADD b int DEFAULT -1, OPTIONS (SET key 'a, b');
INSERT INTO t VALUES (77, 0);
SELECT b FROM t WHERE a = 77 ORDER BY b; -- => -1; 0
SELECT b FROM t WHERE a = 77 AND b = 1; -- => none
SQL

in_each_placement($node, 'a load takes any order but no repeated key, and can replace the rows', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY);
INSERT INTO t VALUES (0);
SET dyntable.write_buffer_size = '64kB';
INSERT INTO t SELECT 1 + g % 2000 FROM generate_series(0, 2000) g; -- => ERROR 23505
BEGIN;
TRUNCATE t;
INSERT INTO t SELECT g * 7 % 2003 FROM generate_series(1, 2002) g;
COMMIT;
SELECT count(*), min(k), max(k) FROM t; -- => 2002|1|2002
SELECT dyntable.freeze('t');
INSERT INTO t SELECT generate_series(3000, 5000); -- => ERROR 55000
RESET dyntable.write_buffer_size;
SQL

in_each_placement($node, 'an index has one entry for the last values of a row', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, a int, b boolean);
CREATE INDEX i ON t (a) INCLUDE (b);
CREATE VIEW entries AS
	SELECT index_key->>'a' AS a, primary_key->>'k' AS k, included->>'b' AS b FROM dyntable.read_index('i');
INSERT INTO t VALUES (0, 123, false);
UPDATE t SET b = true;
TABLE entries; -- => 123|0|true
INSERT INTO t (k) VALUES (1);
UPDATE t SET a = NULL WHERE k = 0;
TABLE entries; -- => null|0|true; null|1|null
BEGIN;
UPDATE t SET a = 123 WHERE k = 1;
UPDATE t SET a = 456 WHERE k = 1;
COMMIT;
TABLE entries; -- => 456|1|null; null|0|true
ALTER TABLE t ALTER a OPTIONS (aggregate 'sum');
UPDATE t SET a = a + 1;
TABLE entries; -- => 457|1|null; null|0|true
SQL

in_each_placement($node, 'rows enter and leave partial and unfolding indexes', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, a int, b boolean, list int[]);
CREATE INDEX partial ON t (a) WHERE NOT b;
CREATE INDEX unfolding ON t USING gin (list);
PREPARE entries(regclass) AS
	SELECT value, primary_key->>'k' FROM dyntable.read_index($1), jsonb_each_text(index_key);
INSERT INTO t VALUES (0, 3, false, '{1,1,1}'), (1, 1, false, '{NULL}'), (2, 2, true, NULL), (3, 4, false, '{}');
EXECUTE entries('partial'); -- => 1|1; 3|0; 4|3
EXECUTE entries('unfolding'); -- => 1|0
UPDATE t SET a = 2, list = '{1,2,3}' WHERE k = 0;
UPDATE t SET b = (k = 1) WHERE k IN (1, 3);
EXECUTE entries('partial'); -- => 2|0; 4|3
EXECUTE entries('unfolding'); -- => 1|0; 2|0; 3|0
DEALLOCATE entries;
SQL

in_each_placement($node, 'a unique index is checked row by row, and nulls are distinct', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, b boolean UNIQUE);
INSERT INTO t VALUES (1, true), (2, true); -- => ERROR 23505
INSERT INTO t VALUES (1, true), (2, false), (3, NULL);
INSERT INTO t VALUES (4, true); -- => ERROR 23505
UPDATE t SET b = NOT b; -- => ERROR 23505
CREATE UNIQUE INDEX strict ON t (b) NULLS NOT DISTINCT;
INSERT INTO t VALUES (4, NULL); -- => ERROR 23505
DROP INDEX strict;
INSERT INTO t VALUES (4, NULL);
SQL

in_each_placement($node, 'a partial unique index binds only the rows that it holds', <<'SQL');
CREATE TABLE t (k int PRIMARY KEY, a int, b boolean);
CREATE UNIQUE INDEX ON t (b) WHERE a > 100;
INSERT INTO t VALUES (1, 200, true), (2, 200, true); -- => ERROR 23505
INSERT INTO t VALUES (0, 200, true), (1, 0, true);
INSERT INTO t VALUES (0, 0, true), (1, 200, true) ON CONFLICT (k) DO UPDATE SET a = excluded.a;
SELECT k FROM t WHERE a > 100 AND b; -- => 1
SQL

done_testing();
