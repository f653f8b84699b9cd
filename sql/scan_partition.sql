-- Scans of dynamic tables that are partitions.
CREATE TABLE parted (k int NOT NULL, v text) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (5000)
  SERVER dyntable OPTIONS (key 'k');
CREATE FOREIGN TABLE parted_high (v text, k int NOT NULL) SERVER dyntable OPTIONS (key 'k');
ALTER TABLE parted ATTACH PARTITION parted_high FOR VALUES FROM (5000) TO (10000);
INSERT INTO parted SELECT g, 'v' || g % 4 FROM generate_series(0, 9999) g;
SELECT dyntable.flush('parted_low');

ANALYZE parted;
SELECT relname, reltuples FROM pg_class WHERE relname LIKE 'parted%' AND relkind IN ('p', 'f') ORDER BY 1;
SELECT attname, n_distinct FROM pg_stats WHERE tablename = 'parted' ORDER BY 1;

\set query 'SELECT * FROM parted WHERE k < 5002 ORDER BY k DESC LIMIT 3'
EXPLAIN (COSTS OFF) :query;
:query;

CREATE TABLE wanted (k int) PARTITION BY RANGE (k);
CREATE TABLE wanted_low PARTITION OF wanted FOR VALUES FROM (0) TO (5000);
CREATE TABLE wanted_high PARTITION OF wanted FOR VALUES FROM (5000) TO (10000);
INSERT INTO wanted VALUES (1), (5002);
ANALYZE wanted;
\set query 'SELECT * FROM wanted JOIN parted USING (k)'
EXPLAIN (COSTS OFF) :query;
:query;
SET enable_partitionwise_join = on;
EXPLAIN (COSTS OFF) :query;
:query;

DROP TABLE parted, wanted;
