-- Deltas keep their outcome when a column takes a type or collation with the same bytes.
CREATE TABLE totals (id int PRIMARY KEY, n int OPTIONS (aggregate 'sum'),
	m varchar(5) OPTIONS (aggregate 'max') COLLATE "C") USING dyntable;
CREATE DOMAIN amount AS int;
INSERT INTO totals VALUES (1, 10, 'a');
\set remember 'SELECT pg_relation_filenode(''"totals$storage"'') AS file \\gset'
\set show 'SELECT *, pg_relation_filenode(''"totals$storage"'') <> :file AS rewritten FROM totals;'

-- Without deltas, or where they mean the same, nothing is rewritten.
:remember
ALTER TABLE totals ALTER m TYPE varchar(5) COLLATE "POSIX";
UPDATE totals SET n = n + 5, m = greatest(m, 'b');
ALTER TABLE totals ALTER m TYPE text COLLATE "POSIX";
:show

BEGIN;
ALTER TABLE totals ALTER m TYPE text COLLATE "C";
:show
ROLLBACK;

-- As char(n), the two would be equal, and the earlier one would stay.
BEGIN;
UPDATE totals SET m = greatest(m, 'b ');
ALTER TABLE totals ALTER m OPTIONS (DROP aggregate), ALTER m TYPE bpchar COLLATE "POSIX";
SELECT octet_length(m) FROM totals;
ROLLBACK;

-- The deltas outlast their option.
ALTER TABLE totals ALTER n OPTIONS (DROP aggregate);
ALTER TABLE totals ALTER n TYPE amount;
:show

-- The only delta is the transaction's own.
ALTER TABLE totals ALTER n TYPE int, ALTER n OPTIONS (ADD aggregate 'sum');
BEGIN;
UPDATE totals SET n = n - 20;
ALTER TABLE totals ALTER n OPTIONS (DROP aggregate), ALTER n TYPE amount;
COMMIT;
TABLE totals;

DROP TABLE totals;
DROP DOMAIN amount;
