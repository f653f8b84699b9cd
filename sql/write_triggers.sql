-- Row and statement triggers fire in a heap table's order, upserts included.
\set QUIET off
CREATE TABLE trg (k int PRIMARY KEY, v int, w int) USING dyntable;
CREATE FUNCTION trg_tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE NOTICE '% % %: % to %', TG_NAME, TG_WHEN, TG_OP, OLD, NEW;
	RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER row_before BEFORE INSERT OR UPDATE OR DELETE ON trg FOR EACH ROW EXECUTE FUNCTION trg_tell();
CREATE TRIGGER row_after AFTER INSERT OR UPDATE OR DELETE ON trg FOR EACH ROW EXECUTE FUNCTION trg_tell();
CREATE TRIGGER statement_before BEFORE INSERT OR UPDATE OR DELETE ON trg EXECUTE FUNCTION trg_tell();
CREATE TRIGGER statement_after AFTER INSERT OR UPDATE OR DELETE ON trg EXECUTE FUNCTION trg_tell();
CREATE TRIGGER w_changed AFTER UPDATE OF w ON trg FOR EACH ROW WHEN (OLD.w <> NEW.w) EXECUTE FUNCTION trg_tell();

INSERT INTO trg VALUES (1, 1, 1), (2, 2, 2);
UPDATE trg SET k = 3, w = 3 WHERE k = 2;
INSERT INTO trg VALUES (0, 0, 0), (1, 5, 5), (4, 4, 4)
	ON CONFLICT (k) DO UPDATE SET v = excluded.v, w = excluded.w;
INSERT INTO trg VALUES (1, 6, 6) ON CONFLICT (k) DO UPDATE SET v = 6 WHERE false;
INSERT INTO trg VALUES (1, 6, 6) ON CONFLICT DO NOTHING;
DELETE FROM trg USING (VALUES (4), (4)) s (n) WHERE k = n;
COPY trg FROM stdin;
9	9	9
\.
DROP TABLE trg;

-- A BEFORE trigger may skip a row or change its key.
CREATE TABLE trg (k int PRIMARY KEY, v int) USING dyntable;
CREATE FUNCTION trg_steer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_OP = 'DELETE' OR NEW.v < 0 THEN
		RETURN NULL;
	END IF;
	NEW.k := NEW.v;
	RETURN NEW;
END $$;
CREATE TRIGGER steer BEFORE INSERT OR UPDATE OR DELETE ON trg FOR EACH ROW EXECUTE FUNCTION trg_steer();
INSERT INTO trg VALUES (0, 1), (0, -1), (0, 2);
UPDATE trg SET v = 3 WHERE k = 2;
UPDATE trg SET v = -1;
INSERT INTO trg VALUES (0, 3) ON CONFLICT (k) DO UPDATE SET v = 4 RETURNING *;
INSERT INTO trg VALUES (0, 4) ON CONFLICT (k) DO UPDATE SET v = -4 RETURNING *;
DELETE FROM trg;
SELECT * FROM trg ORDER BY k;
DROP TABLE trg;
DROP FUNCTION trg_tell, trg_steer;
