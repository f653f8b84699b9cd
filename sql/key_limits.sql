-- Keys that cannot be encoded are refused, and the largest key works.
CREATE SCHEMA key_limits;
SET search_path = key_limits;

CREATE FOREIGN TABLE t (k jsonb) SERVER dyntable OPTIONS (key 'k');
\echo :SQLSTATE
CREATE DOMAIN numbers AS int[];
CREATE FOREIGN TABLE t (a int, b numbers) SERVER dyntable OPTIONS (key 'a, b');

-- The key is an integer, the text and the byte that ends it.
CREATE FOREIGN TABLE t (a int, b text) SERVER dyntable OPTIONS (key 'a, b');
INSERT INTO t VALUES (1, repeat('x', 8188));
\echo :SQLSTATE

-- These come from a heap table, compressed, and differ only at their very end.
CREATE TABLE source USING heap AS
SELECT repeat('x', 8184) || n AS b FROM generate_series(100, 199) n;
INSERT INTO t SELECT 1, b FROM source;
SELECT dyntable.flush('t');
SELECT count(*), min(length(b)) FROM t WHERE b IN (SELECT b FROM source);
SELECT right(b, 4) FROM t WHERE a = 1 AND b = repeat('x', 8184) || '150';

-- A value too long to be a key is still a valid thing to look for.
SELECT count(*) FROM t WHERE a = 1 AND b = repeat('x', 20000);
SELECT count(*) FROM t WHERE a = 1 AND b < repeat('x', 20000);
SELECT count(*) FROM t WHERE a = 1 AND b > repeat('x', 8184) || '149' || repeat('x', 20000);

SET client_min_messages = warning;
DROP SCHEMA key_limits CASCADE;
