-- ON CONFLICT through a partitioned table works when its partitions' keys act as one.
CREATE TABLE upp (k int NOT NULL, v int) PARTITION BY RANGE (k);
CREATE TABLE upp_low (k int PRIMARY KEY, v int) USING dyntable;
CREATE TABLE upp_high (v int, k int PRIMARY KEY) USING dyntable;
ALTER TABLE upp ATTACH PARTITION upp_low FOR VALUES FROM (0) TO (10);
ALTER TABLE upp ATTACH PARTITION upp_high FOR VALUES FROM (10) TO (20);
INSERT INTO upp VALUES (1, 1), (11, 11);

INSERT INTO upp VALUES (1, 100), (11, 100), (2, 2), (12, 12)
	ON CONFLICT (k) DO UPDATE SET v = upp.v + excluded.v
	RETURNING tableoid::regclass, *, xmax = 0 AS inserted;
INSERT INTO upp VALUES (2, 0), (12, 0), (13, 0) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
INSERT INTO upp VALUES (13, 5) ON CONFLICT (k) DO UPDATE SET v = excluded.k;
INSERT INTO upp VALUES (1, 0), (3, 3) ON CONFLICT (k) DO NOTHING;
INSERT INTO upp VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET k = 15;
SELECT * FROM upp ORDER BY k;

INSERT INTO upp VALUES (1, 0) ON CONFLICT (v) DO NOTHING;
INSERT INTO upp VALUES (1, 0) ON CONFLICT (k, v) DO NOTHING;

-- A cached plan notices a partition that cannot take part, however deep it is.
CREATE TABLE upp_rest PARTITION OF upp FOR VALUES FROM (20) TO (30) PARTITION BY RANGE (k);
PREPARE put AS INSERT INTO upp VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET v = excluded.v;
EXECUTE put;
CREATE TABLE upp_heap PARTITION OF upp_rest DEFAULT USING heap;
EXECUTE put;
DROP TABLE upp;
