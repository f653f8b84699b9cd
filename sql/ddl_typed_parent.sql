-- ALTER TYPE ... CASCADE reaches dynamic tables through a typed table above them.
CREATE TYPE item AS (id int, v int);
CREATE TABLE items OF item PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF items (PRIMARY KEY (id)) FOR VALUES FROM (0) TO (10) USING dyntable;
CREATE TABLE plain OF item;
CREATE TABLE heir (PRIMARY KEY (v)) INHERITS (plain) USING dyntable;
INSERT INTO items VALUES (1, 9), (2, 10);
INSERT INTO heir VALUES (1, 9), (2, 10);

ALTER TYPE item ADD ATTRIBUTE w text;
ALTER TYPE item ADD ATTRIBUTE w text CASCADE, ADD ATTRIBUTE x int CASCADE;
ALTER TYPE item ALTER ATTRIBUTE v TYPE text CASCADE;
ALTER TYPE item RENAME ATTRIBUTE id TO item_id CASCADE;
ALTER TYPE item DROP ATTRIBUTE x CASCADE;
INSERT INTO items VALUES (3, 'three', 'new');
SELECT * FROM items WHERE item_id > 1;
SELECT * FROM heir ORDER BY v;

ALTER TYPE item DROP ATTRIBUTE v CASCADE;
DROP TABLE items, heir, plain;
DROP TYPE item;
