-- Trained dictionaries shrink rows that resemble each other, and follow them as they change.
CREATE FUNCTION document(shape int, n int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT json_object_agg(md5(shape || '-' || field), n * field % 97 ORDER BY field)
        FROM generate_series(1, 20) field);
CREATE TABLE docs (k int PRIMARY KEY, doc text) USING dyntable
  WITH (dictionary_compression = on, min_data_ttl = 0, block_size = 512);
CREATE VIEW own AS SELECT * FROM dyntable.chunks WHERE table_name = 'docs'::regclass;
CREATE VIEW summary AS
SELECT bool_and(dictionary_id IS NOT NULL) AS all_packed,
  sum(data_bytes) < sum(uncompressed_bytes) / 5 AS is_small
FROM own WHERE format = 'rows';

INSERT INTO docs SELECT g, document(1, g) FROM generate_series(1, 500) g;
SELECT dyntable.compact('docs');
TABLE summary;
SELECT tablet_index, sampling_policy FROM own WHERE format = 'dictionary' ORDER BY 2;
SELECT array_agg(chunk_id) AS first FROM own WHERE format = 'dictionary' \gset
SELECT count(*) FROM docs WHERE doc = document(1, k);
SELECT doc = document(1, 77) FROM docs WHERE k = 77;
SELECT k FROM docs WHERE doc = document(1, k) ORDER BY k DESC LIMIT 1;

-- A flush takes a dictionary that suits its rows, or none.
INSERT INTO docs SELECT g, document(1, g) FROM generate_series(501, 520) g;
SELECT dyntable.flush('docs');
INSERT INTO docs SELECT g, 'short and always the same' FROM generate_series(521, 540) g;
SELECT dyntable.flush('docs');
SELECT min_key, dictionary_id = ANY (:'first') AS packed FROM own WHERE reason = 'flush' ORDER BY chunk_id;

-- New shapes get new dictionaries, and the old ones go with the last chunk that needs them.
UPDATE docs SET doc = document(2, k);
SELECT dyntable.compact('docs');
TABLE summary;
SELECT count(*), count(*) FILTER (WHERE chunk_id = ANY (:'first')) AS old FROM own WHERE format = 'dictionary';

-- Each tablet has its own.
SELECT dyntable.reshard('docs', pivot_keys => '[[1000]]');
INSERT INTO docs SELECT g, document(3, g) FROM generate_series(1000, 1499) g;
SELECT dyntable.compact('docs');
TABLE summary;
SELECT c.tablet_index, d.tablet_index AS dictionary_of FROM own c JOIN own d ON d.chunk_id = c.dictionary_id ORDER BY 1;

-- Hunks are packed too.
ALTER TABLE docs ALTER doc OPTIONS (max_inline_hunk_size '100');
SELECT dyntable.compact('docs');
SELECT bool_and(dictionary_id IS NOT NULL), sum(data_bytes) < sum(uncompressed_bytes) / 4 AS is_small
FROM own WHERE format = 'hunks';
SELECT count(*) FROM docs WHERE doc = document(CASE WHEN k < 1000 THEN 2 ELSE 3 END, k);
SELECT * FROM dyntable.verify('docs');

-- Turning the option off changes only the chunks to come. The dictionaries go with the old ones.
ALTER TABLE docs ALTER doc OPTIONS (DROP max_inline_hunk_size), RESET (dictionary_compression);
SELECT count(*) FROM docs WHERE doc = document(CASE WHEN k < 1000 THEN 2 ELSE 3 END, k);
SELECT dyntable.compact('docs');
SELECT format, count(dictionary_id) FROM own GROUP BY 1;

-- Rows that no dictionary helps are left as they are.
TRUNCATE docs;
ALTER TABLE docs ALTER doc TYPE bytea USING NULL, SET (dictionary_compression = on);
INSERT INTO docs SELECT g, sha512(int4send(g)) || sha512(int4send(-g)) FROM generate_series(1, 2000) g;
SELECT dyntable.compact('docs');
SELECT count(*), count(dictionary_id) FROM own WHERE format = 'rows';

DROP VIEW summary, own;
DROP TABLE docs;
DROP FUNCTION document;
