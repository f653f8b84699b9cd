-- A table without a key takes any row, and changes none.
\set QUIET off
CREATE TABLE log (line text NOT NULL) USING dyntable;
INSERT INTO log VALUES ('b'), ('a'), ('a') RETURNING *;
COPY log FROM stdin;
c
\.
INSERT INTO log VALUES ('a') ON CONFLICT DO NOTHING;
BEGIN;
INSERT INTO log SELECT upper(line) FROM log;
SAVEPOINT s;
INSERT INTO log VALUES ('undone');
ROLLBACK TO s;
COMMIT;

INSERT INTO log VALUES (NULL);
INSERT INTO log VALUES ('a') ON CONFLICT (line) DO NOTHING;
UPDATE log SET line = 'x';
DELETE FROM log WHERE false;
SELECT * FROM log FOR SHARE;
SELECT string_agg(line, '') FROM log;
DROP TABLE log;
