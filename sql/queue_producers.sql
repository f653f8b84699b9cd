-- A producer's repeated rows are dropped, and its older sessions are fenced.
CREATE TABLE q (id serial, "it's" text, code varchar(3), doc jsonb) USING dyntable;

SELECT * FROM dyntable.push_queue('q', 'p', 0, 0, '[{}]');
SELECT * FROM dyntable.create_producer_session('q', 'p');
SELECT * FROM dyntable.push_queue('q', 'p', 0, 0, '[{"it''s": "first"}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 1, '[{}]');
SELECT * FROM dyntable.create_producer_session('q', 'p');
SELECT * FROM dyntable.push_queue('q', 'p', 0, 1, '[{}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 0, '[{"it''s": "again"}, {"doc": {"a": [1]}}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 0, '[{}, {}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 10, '[{}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 20, '[]');

-- A push that fails uses up no number.
SELECT * FROM dyntable.push_queue('q', 'p', 1, 11, '[{"code": "four"}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 11, '[{"typo": 1}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 11, '{"code": 1}');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 11, '[1]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, -1, '[{}]');
SELECT * FROM dyntable.push_queue('q', 'p', 1, 9223372036854775807, '[{}]');
BEGIN;
SELECT * FROM dyntable.push_queue('q', 'p', 1, 11, '[{"id": 0}]');
ROLLBACK;
SELECT producer, epoch, sequence_number FROM dyntable.producers;
TABLE q;

SELECT dyntable.drop_producer_session('q', 'p');
SELECT * FROM dyntable.create_producer_session('q', 'p');
DROP TABLE q;
