-- Without a relation of the extension's own, work fails with a hint and loses nothing.
CREATE TABLE kept (k int PRIMARY KEY) USING dyntable WITH (min_data_ttl = 0);
INSERT INTO kept VALUES (1);
SELECT dyntable.create_snapshot('kept', 'one') IS NOT NULL AS made;
DELETE FROM kept;

BEGIN;
ALTER TABLE dyntable.snapshot_catalog RENAME TO album;
SELECT dyntable.compact('kept');
ROLLBACK;

BEGIN;
ALTER INDEX dyntable.snapshot_catalog_pkey RENAME TO album_pkey;
SELECT * FROM dyntable.as_of(NULL::kept, 'one');
ROLLBACK;

SELECT dyntable.compact('kept');
SELECT * FROM dyntable.as_of(NULL::kept, 'one');
DROP TABLE kept;
