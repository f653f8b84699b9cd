CREATE TABLE cmd (id int PRIMARY KEY, v text, twice int GENERATED ALWAYS AS (id * 2) STORED) USING dyntable;

BEGIN;
TRUNCATE cmd;
COPY cmd FROM STDIN (FREEZE);
2	two
1	one
\.
COMMIT;
COPY cmd TO STDOUT;
COPY cmd (v, id) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (v));
COPY cmd (missing) TO STDOUT;

COMMENT ON TABLE cmd IS 'a comment';
SELECT obj_description('cmd'::regclass, 'pg_class');

LOCK TABLE cmd;
BEGIN;
LOCK TABLE cmd IN SHARE MODE NOWAIT;
SELECT mode FROM pg_locks WHERE relation = 'cmd'::regclass;
COMMIT;

VACUUM cmd;
VACUUM (ANALYZE, FREEZE) cmd (id);
SELECT attname FROM pg_stats WHERE tablename LIKE 'cmd%';
VACUUM FULL cmd;
ANALYZE "cmd$storage";
SELECT tablename, attname FROM pg_stats WHERE tablename LIKE 'cmd%' ORDER BY 2;
SELECT * FROM cmd;

-- TRUNCATE and DROP obey rollback.
BEGIN;
INSERT INTO cmd VALUES (3, 'three');
SAVEPOINT s;
TRUNCATE cmd;
INSERT INTO cmd VALUES (1, 'new');
TRUNCATE cmd;
SELECT count(*) FROM cmd;
ROLLBACK TO s;
DROP TABLE cmd;
ROLLBACK TO s;
COMMIT;
SELECT * FROM cmd;
BEGIN;
INSERT INTO cmd VALUES (4, 'four');
TRUNCATE cmd;
INSERT INTO cmd VALUES (1, 'new');
COMMIT;
SELECT * FROM cmd;

-- Tablespaces
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_elsewhere LOCATION '';
BEGIN;
INSERT INTO cmd VALUES (2, 'before the move');
ALTER TABLE cmd SET TABLESPACE regress_elsewhere;
INSERT INTO cmd VALUES (3, 'after the move');
COMMIT;
CREATE TABLE placed (id int) USING dyntable TABLESPACE regress_elsewhere;
SELECT tablename FROM pg_tables WHERE tablespace = 'regress_elsewhere' ORDER BY 1;
SELECT * FROM cmd;

CREATE TABLE heap (id int);
DROP TABLE IF EXISTS heap, cmd, missing, placed;
DROP TABLESPACE regress_elsewhere;
