# Triggers fire once, and see the version of the row that is actually changed.

setup
{
	CREATE TABLE t (k int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (v * 2) STORED);
	INSERT INTO t VALUES (1, 10);
	CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		RAISE NOTICE '% %: % to %', TG_WHEN, TG_OP, OLD, NEW.v;
		RETURN coalesce(NEW, OLD);
	END $$;
	CREATE TRIGGER before BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION tell();
	CREATE TRIGGER after AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION tell();
}
teardown { DROP TABLE t; DROP FUNCTION tell; }

session a
setup			{ BEGIN; }
step a_add		{ UPDATE t SET v = v + 1; }
step a_raise	{ UPDATE t SET v = 100; }
step a_move		{ UPDATE t SET k = 2; }
step a_delete	{ DELETE FROM t; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_update	{ UPDATE t SET v = v * 3 WHERE v < 50 RETURNING *; }
step b_delete	{ DELETE FROM t WHERE v < 50 RETURNING *; }
step b_upsert	{ INSERT INTO t VALUES (1, 5) ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v RETURNING *; }

permutation a_add b_update a_commit
permutation a_add b_update a_abort
permutation a_raise b_update a_commit
permutation a_move b_update a_commit
permutation a_delete b_update a_commit
permutation a_add b_delete a_commit
permutation a_raise b_delete a_commit
permutation a_add b_upsert a_commit
permutation a_delete b_upsert a_commit
