-- Rows that are older than a column keep its default through VACUUM FULL, wherever they are.
CREATE TABLE by_rows (id int PRIMARY KEY) USING dyntable;
CREATE TABLE by_columns (id int PRIMARY KEY) USING dyntable WITH (optimize_for = scan);
CREATE TABLE keyless (id int) USING dyntable;
CREATE TABLE parent (id int);
SELECT format('ALTER TABLE %s INHERIT parent', t), format('INSERT INTO %s VALUES (1)', t),
	format('DO $$ BEGIN PERFORM dyntable.flush(%L); END $$', t), format('INSERT INTO %s VALUES (2)', t)
FROM unnest('{by_rows,by_columns,keyless}'::text[]) t \gexec
ALTER TABLE parent ADD n int NOT NULL DEFAULT 5, ADD gone text DEFAULT 'x', ADD tags text[] DEFAULT '{a,b}';
ALTER TABLE parent DROP gone, ALTER n SET DEFAULT 6;
INSERT INTO by_rows (id) VALUES (3);
CREATE INDEX ON by_rows (n);

VACUUM FULL by_rows, by_columns, keyless;
SELECT tableoid::regclass, * FROM parent ORDER BY 1, 2;
SELECT * FROM dyntable.verify('by_rows');

-- Again, and as another session sees it.
VACUUM FULL "by_rows$storage";
\connect
TABLE by_rows;

DROP TABLE by_rows, by_columns, keyless, parent;
