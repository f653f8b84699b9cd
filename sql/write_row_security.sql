-- A parent's policies hold for rows that go to a dynamic partition.
CREATE ROLE regress_tenant;
CREATE TABLE sec (k int NOT NULL, owner text, v int) PARTITION BY RANGE (k);
CREATE TABLE sec_all (k int PRIMARY KEY, owner text, v int) USING dyntable;
ALTER TABLE sec ATTACH PARTITION sec_all DEFAULT;
INSERT INTO sec VALUES (1, 'other', 0);
ALTER TABLE sec ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON sec USING (owner = current_user);
CREATE POLICY small ON sec AS RESTRICTIVE FOR UPDATE USING (true) WITH CHECK (v < 10);
GRANT ALL ON sec TO regress_tenant;

SET ROLE regress_tenant;
INSERT INTO sec VALUES (2, 'other', 0);
INSERT INTO sec VALUES (2, current_user, 0);
UPDATE sec SET owner = 'other';
UPDATE sec SET v = 10;
UPDATE sec SET v = 1 RETURNING *;

-- Neither upsert may be blind: the first hits another's row, the second an UPDATE policy.
INSERT INTO sec VALUES (1, current_user, 5)
	ON CONFLICT (k) DO UPDATE SET owner = excluded.owner, v = excluded.v;
INSERT INTO sec VALUES (2, current_user, 50)
	ON CONFLICT (k) DO UPDATE SET owner = excluded.owner, v = excluded.v;
INSERT INTO sec VALUES (1, current_user, 5) ON CONFLICT DO NOTHING;
DELETE FROM sec RETURNING *;
RESET ROLE;

SELECT * FROM sec;
DROP TABLE sec;
DROP ROLE regress_tenant;
