-- The most columns work; one more, or too large a row, is refused.
CREATE FUNCTION list_of(pattern text, count int) RETURNS text
RETURN (SELECT string_agg(format(pattern, n), ', ') FROM generate_series(1, count) n);
SELECT list_of('c%s text', 1600) AS columns, list_of('c%s', 32) AS key,
	list_of('md5(''%s'')', 1600) AS values, list_of('v', 1568) AS large_values \gset
\set VERBOSITY sqlstate

CREATE TABLE widest (:columns, extra int) USING dyntable;
CREATE TABLE widest (:columns, PRIMARY KEY (:key, c33)) USING dyntable;
CREATE TABLE widest (:columns, PRIMARY KEY (:key)) USING dyntable;
ALTER TABLE widest ADD extra int;

-- A heap page could not hold this row.
INSERT INTO widest VALUES (:values);
SELECT dyntable.flush('widest');
SELECT widest::text = ROW(:values)::text AS is_same FROM widest;

-- Compressed values count at their full size, here 1,568 MB.
CREATE TABLE megabyte USING heap AS SELECT repeat('x', 1024 * 1024) AS v;
INSERT INTO widest SELECT :key, :large_values FROM widest, megabyte;
SELECT count(*) FROM widest;

DROP TABLE widest, megabyte;
DROP FUNCTION list_of;
