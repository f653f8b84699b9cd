-- COPY FROM checks each row as INSERT does, and names the line at fault.
\set QUIET off
CREATE TABLE cp (k int PRIMARY KEY, v int NOT NULL DEFAULT 7 CHECK (v >= 0)) USING dyntable;
COPY cp FROM stdin;
2	20
1	10
\.
COPY cp (k) FROM stdin WHERE k > 3;
3
4
\.
COPY cp FROM stdin;
5	50
2	21
6	60
\.
COPY cp FROM stdin;
5	50
5	51
\.
COPY cp FROM stdin;
5	-1
\.
COPY cp FROM stdin;
\N	1
\.

-- Its rows belong to its own command.
BEGIN;
INSERT INTO cp VALUES (8, 80);
DECLARE earlier CURSOR FOR SELECT k FROM cp ORDER BY k;
COPY cp FROM stdin;
9	90
\.
FETCH ALL FROM earlier;
UPDATE cp SET v = v + 1 WHERE k = 9;
COMMIT;
SELECT * FROM cp ORDER BY k;
DROP TABLE cp;
