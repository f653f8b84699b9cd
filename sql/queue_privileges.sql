-- Roles that do not own a queue use it with the privileges of the matching SQL.
CREATE ROLE regress_reader;
CREATE ROLE regress_writer;
CREATE ROLE regress_worker;
CREATE TABLE q (n int, secret text) USING dyntable;
GRANT SELECT ON q TO regress_reader;
GRANT INSERT (n), SELECT (n) ON q TO regress_writer;
\set VERBOSITY terse

SET ROLE regress_writer;
SELECT * FROM dyntable.create_producer_session('q', 'p');
SELECT * FROM dyntable.push_queue('q', 'p', 0, 0, '[{"n": 1}, {"n": 2}, {"n": 3}]');
SELECT * FROM dyntable.push_queue('q', 'p', 0, 3, '[{"secret": "s"}]');
SELECT dyntable.register_consumer('q', 'peek');
SELECT count(*) FROM dyntable.producers;
TABLE "q$queue";

RESET ROLE;
SELECT dyntable.register_consumer('q', 'owners');
SELECT dyntable.register_consumer('q', 'given', role => 'regress_reader');
GRANT SELECT, DELETE ON q TO regress_worker;
SELECT relowner = (SELECT relowner FROM pg_class WHERE oid = 'q'::regclass) AS same_owner,
       has_table_privilege('regress_reader', oid, 'SELECT') AS granted_before,
       has_table_privilege('regress_worker', oid, 'SELECT') AS granted_after
FROM pg_class WHERE relname = 'q$queue';

SET ROLE regress_writer;
SELECT * FROM dyntable.pull_queue(NULL::q, 'owners', 1);

SET ROLE regress_reader;
SELECT dyntable.register_consumer('q', 'mine');
SELECT * FROM dyntable.consume(NULL::q, 'mine', 1);
SELECT * FROM dyntable.consume(NULL::q, 'given', 2);
SELECT * FROM dyntable.consume(NULL::q, 'owners', 1);
SELECT dyntable.advance_consumer('q', 'owners', 0, 1);
SELECT dyntable.unregister_consumer('q', 'owners');
SELECT dyntable.trim('q', 0, 1);
SELECT * FROM dyntable.create_producer_session('q', 'p');
INSERT INTO "q$queue" VALUES ('offset', 'owners', '{0,0,0,3}', '{}');
SELECT consumer, role = 'regress_reader'::regrole AS is_mine, next_offset FROM dyntable.consumers;

SET ROLE regress_worker;
SELECT * FROM dyntable.consume(NULL::q, 'owners', 1);
SELECT dyntable.trim('q', 0, 1);

RESET ROLE;
ALTER TABLE q SET (auto_trim = on);
SET ROLE regress_reader;
SELECT dyntable.register_consumer('q', 'trimmer');
SELECT dyntable.register_consumer('q', 'watcher', vital => false);

RESET ROLE;
REVOKE ALL ON q FROM regress_reader, regress_writer, regress_worker;
DROP ROLE regress_reader, regress_writer, regress_worker;
DROP TABLE q;
