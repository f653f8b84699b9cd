-- The conflict target must be the key, in any way that names a primary key.
\set VERBOSITY terse
CREATE TABLE tgt (a int, b text COLLATE "C", v int CONSTRAINT positive CHECK (v > 0), PRIMARY KEY (a, b))
	USING dyntable;
INSERT INTO tgt VALUES (1, 'x', 1);
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (b, a) DO UPDATE SET v = tgt.v + 1 RETURNING v;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a, a, b) WHERE v > 5 DO UPDATE SET v = tgt.v + 1 RETURNING v;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a int4_ops, b COLLATE "C") DO UPDATE SET v = tgt.v + 1 RETURNING v;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT ON CONSTRAINT tgt_pkey DO UPDATE SET v = tgt.v + 1 RETURNING v;

INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a) DO NOTHING;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a, b, v) DO NOTHING;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a, lower(b)) DO NOTHING;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a, b COLLATE "POSIX") DO NOTHING;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT (a, b text_pattern_ops) DO NOTHING;
INSERT INTO tgt VALUES (1, 'x', 1) ON CONFLICT ON CONSTRAINT positive DO NOTHING;
DROP TABLE tgt;
