CREATE TABLE keyed (a int, b text) USING dyntable;
\set key 'SELECT ftoptions, ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = ftrelid AND contype = ''c'') AS name FROM pg_foreign_table WHERE ftrelid = ''keyed''::regclass;'
INSERT INTO keyed VALUES (3, 'x'), (1, 'z'), (2, 'y');

BEGIN;
INSERT INTO keyed VALUES (1, 'duplicate');
ALTER TABLE keyed ADD PRIMARY KEY (a);
ROLLBACK;
BEGIN;
INSERT INTO keyed VALUES (NULL, 'null');
ALTER TABLE keyed ADD PRIMARY KEY (a);
ROLLBACK;
ALTER TABLE keyed ADD PRIMARY KEY (missing);
ALTER TABLE keyed ADD PRIMARY KEY (a);
:key
SELECT * FROM keyed;
INSERT INTO keyed VALUES (1, 'duplicate');

ALTER TABLE keyed ADD PRIMARY KEY (b);
ALTER TABLE keyed ALTER a DROP NOT NULL;
ALTER TABLE keyed DROP a;

ALTER TABLE keyed RENAME a TO "A b";
ALTER TABLE keyed RENAME CONSTRAINT keyed_pkey TO renamed;
:key
SELECT * FROM keyed WHERE "A b" = 2;

ALTER FOREIGN TABLE keyed OPTIONS (SET key 'b, "A b"');
:key
SELECT * FROM keyed;
INSERT INTO keyed VALUES (9, NULL);

ALTER TABLE keyed DROP CONSTRAINT renamed, DROP "A b", ADD id serial CONSTRAINT by_id PRIMARY KEY;
:key
SELECT * FROM keyed WHERE id = 3;

ALTER FOREIGN TABLE keyed OPTIONS (DROP key);
:key
INSERT INTO keyed VALUES ('again', 1);
SELECT * FROM keyed;
ALTER FOREIGN TABLE keyed OPTIONS (DROP key);
DROP TABLE keyed;

-- Keys that were distinct can become equal.
CREATE TABLE keyed (k text PRIMARY KEY) USING dyntable;
INSERT INTO keyed VALUES ('a'), ('a ');
ALTER TABLE keyed ALTER k TYPE char(3);
SELECT count(*) FROM keyed;
DROP TABLE keyed;
