CREATE TABLE whole (id int NOT NULL, v int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF whole (PRIMARY KEY (id)) FOR VALUES FROM (0) TO (10) USING dyntable;
CREATE TABLE middle PARTITION OF whole FOR VALUES FROM (10) TO (20);
INSERT INTO whole VALUES (1, 1), (11, 11);

-- ATTACH checks the rows; the columns lie in another order.
CREATE TABLE high (v int, id int PRIMARY KEY) USING dyntable;
INSERT INTO high VALUES (21, 21), (NULL, 35);
ALTER TABLE whole ATTACH PARTITION high FOR VALUES FROM (20) TO (30);
ALTER TABLE whole ATTACH PARTITION high FOR VALUES FROM (20) TO (40);

-- So does a new sibling of the default partition. Core warns that it did not.
CREATE TABLE rest PARTITION OF whole DEFAULT USING dyntable;
INSERT INTO whole VALUES (55, 55);
SET client_min_messages = error;
CREATE TABLE fifties PARTITION OF whole FOR VALUES FROM (50) TO (60);
CREATE TABLE fifties (LIKE whole);
ALTER TABLE whole ATTACH PARTITION fifties FOR VALUES FROM (50) TO (60);
ALTER TABLE whole ATTACH PARTITION fifties FOR VALUES FROM (56) TO (60);
RESET client_min_messages;

-- Changes that arrive through the parent
ALTER TABLE whole ALTER v SET NOT NULL;
ALTER TABLE whole ADD CHECK (v < 50);
ALTER TABLE whole ADD c text DEFAULT 'old', ALTER v TYPE numeric(5, 1);
ALTER TABLE whole RENAME id TO k;
SELECT tableoid::regclass, * FROM whole ORDER BY k;
SELECT * FROM high WHERE k = 21;
ALTER TABLE whole ALTER v TYPE int USING v + 1;
ALTER TABLE whole ALTER k DROP NOT NULL;
ALTER TABLE whole ADD PRIMARY KEY (k);
ALTER TABLE whole DROP c;

VACUUM ANALYZE whole;
SELECT relname, reltuples FROM pg_class WHERE relname IN ('low', 'high', 'middle') ORDER BY 1;
ALTER TABLE whole DETACH PARTITION high;
TRUNCATE whole;
SELECT (SELECT count(*) FROM whole) AS whole, (SELECT count(*) FROM high) AS high;
DROP TABLE whole, low, high;

-- Inheritance
CREATE TABLE above (id int, v int);
CREATE TABLE below (PRIMARY KEY (id)) INHERITS (above) USING dyntable;
INSERT INTO below VALUES (1, 2);
ALTER TABLE above ALTER id TYPE numeric, ADD n serial;
ALTER TABLE above DROP id;
SELECT * FROM above WHERE id = 1.0;
DROP TABLE below, above;
SELECT count(*) FROM pg_class WHERE relname ~ '^(low|high|rest|below)[$]';
