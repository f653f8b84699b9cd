-- Strings are stored in byte order, which serves only collations that agree with it.
SELECT to_regcollation('"en-x-icu"') IS NULL AS lacks_icu \gset
\if :lacks_icu
\echo skipped: the server has no ICU collations
\quit
\endif
CREATE FOREIGN TABLE fruit (k text COLLATE "en-x-icu") SERVER dyntable OPTIONS (key 'k');
INSERT INTO fruit VALUES ('apple'), ('Mango');
SELECT dyntable.flush('fruit');
INSERT INTO fruit VALUES ('zest');

\set query 'SELECT k FROM fruit WHERE k < ''n'' ORDER BY k'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT k FROM fruit WHERE k < ''b'' COLLATE "C" ORDER BY k'
EXPLAIN (COSTS OFF) :query;
:query;
\set query 'SELECT k FROM fruit ORDER BY k COLLATE "C"'
EXPLAIN (COSTS OFF) :query;
:query;

-- Equality and prefixes are bytewise under every deterministic collation.
\set query 'SELECT k FROM fruit WHERE k = ''Mango'' OR k LIKE ''z%'''
EXPLAIN (COSTS OFF) :query;
:query;
DROP FOREIGN TABLE fruit;

CREATE FOREIGN TABLE fruit (k text COLLATE "C") SERVER dyntable OPTIONS (key 'k');
INSERT INTO fruit VALUES ('apple'), ('Mango'), ('zest');
SELECT dyntable.flush('fruit');
\set query 'SELECT k FROM fruit WHERE k < ''n'' COLLATE "en-x-icu" ORDER BY k COLLATE "en-x-icu"'
EXPLAIN (COSTS OFF) :query;
:query;

SET client_min_messages = warning;
CREATE COLLATION fruit_nocase (provider = icu, locale = '@colStrength=secondary', deterministic = false);
RESET client_min_messages;
\set query 'SELECT k FROM fruit WHERE k = ''MANGO'' COLLATE fruit_nocase'
EXPLAIN (COSTS OFF) :query;
:query;
SELECT k FROM fruit WHERE k COLLATE fruit_nocase IN ('MANGO', 'Zest');
DROP FOREIGN TABLE fruit;

-- A computed key tells apart values that such a collation calls equal.
CREATE FOREIGN TABLE fruit (h bigint GENERATED ALWAYS AS (dyntable.farm_hash(k)) STORED, k text,
    PRIMARY KEY (h, k)) SERVER dyntable;
INSERT INTO fruit (k) VALUES ('mango'), ('Mango'), ('zest');
\set query 'SELECT count(*) FROM fruit WHERE k = ''mango'''
EXPLAIN (COSTS OFF) :query;
:query;
EXPLAIN (COSTS OFF) :query COLLATE fruit_nocase;
:query COLLATE fruit_nocase;
DROP FOREIGN TABLE fruit;

CREATE FOREIGN TABLE fruit (k text COLLATE fruit_nocase) SERVER dyntable OPTIONS (key 'k');
\echo :SQLSTATE
DROP COLLATION fruit_nocase;
