-- Dynamic tables as partitions: routing, bounds, and rows that change partition.
\set QUIET off
CREATE TABLE prt (k int NOT NULL, v int CHECK (v >= 0)) PARTITION BY RANGE (k);
CREATE TABLE prt_low (k int PRIMARY KEY, v int CONSTRAINT prt_v_check CHECK (v >= 0)) USING dyntable;
CREATE TABLE prt_mid (v int CONSTRAINT prt_v_check CHECK (v >= 0), k int PRIMARY KEY) USING dyntable;
ALTER TABLE prt ATTACH PARTITION prt_low FOR VALUES FROM (10) TO (20);
ALTER TABLE prt ATTACH PARTITION prt_mid FOR VALUES FROM (20) TO (30);
CREATE TABLE prt_heap PARTITION OF prt FOR VALUES FROM (0) TO (10) USING heap;

INSERT INTO prt VALUES (1, 1), (11, 11), (21, 21) RETURNING tableoid::regclass, *;
COPY prt FROM stdin;
22	22
2	2
12	12
\.
INSERT INTO prt VALUES (21, 0);
INSERT INTO prt VALUES (23, -1);
INSERT INTO prt VALUES (21, 0), (23, 23) ON CONFLICT DO NOTHING;
UPDATE prt SET v = v + 100 WHERE k % 10 = 1 RETURNING *;
UPDATE prt SET k = k + 5 WHERE k % 10 = 2 RETURNING *;
DELETE FROM prt WHERE k = 23 RETURNING *;

-- No row ends up outside its partition's bounds.
INSERT INTO prt_low VALUES (25, 0);
COPY prt_low FROM stdin;
25	0
\.
UPDATE prt_low SET k = 25 WHERE k = 11;
UPDATE prt SET k = 25 WHERE k = 11;
INSERT INTO prt_low VALUES (11, 0) ON CONFLICT (k) DO UPDATE SET k = 25;
CREATE FUNCTION prt_stray() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN NEW.k := 25; RETURN NEW; END $$;
CREATE TRIGGER stray BEFORE INSERT ON prt_low FOR EACH ROW EXECUTE FUNCTION prt_stray();
INSERT INTO prt VALUES (13, 0);
DROP FUNCTION prt_stray CASCADE;

-- A heap partition's row moves in, also while the same statement updates the partition.
UPDATE prt SET k = 29 WHERE k = 1 RETURNING tableoid::regclass, *;
UPDATE prt SET k = CASE k WHEN 7 THEN 19 ELSE k END, v = v + 1;
SELECT tableoid::regclass, * FROM prt ORDER BY k;
DROP TABLE prt;
