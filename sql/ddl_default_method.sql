SET default_table_access_method = dyntable;
CREATE SCHEMA defaults;
SET search_path = defaults;

CREATE TABLE plain (id int PRIMARY KEY);
CREATE TABLE as_query AS SELECT 1 AS id;
SELECT 1 AS id INTO selected;
CREATE TABLE parent (id int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parent (PRIMARY KEY (id)) FOR VALUES FROM (0) TO (10);
CREATE TABLE child (extra int) INHERITS (plain);

-- What cannot be dynamic stays heap.
CREATE TABLE chosen (id int) USING heap;
CREATE TEMP TABLE temporary (id int PRIMARY KEY);
CREATE TABLE pg_temp.temporary_too AS SELECT 1 AS id;
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE MATERIALIZED VIEW materialized AS SELECT * FROM selected;
REFRESH MATERIALIZED VIEW materialized;
CREATE TYPE pair AS (a int, b int);
CREATE TABLE typed OF pair;
CREATE TABLE keyed_parent (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE keyed_part PARTITION OF keyed_parent DEFAULT;

SELECT relname, relkind, amname
FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam
WHERE relnamespace IN ('defaults'::regnamespace, pg_my_temp_schema()) AND relkind IN ('r', 'f', 'm')
ORDER BY 1;

-- Asked for by name, it is an error instead.
CREATE TABLE bad OF pair USING dyntable;
CREATE MATERIALIZED VIEW bad USING dyntable AS SELECT 1;
EXPLAIN ANALYZE CREATE TABLE bad AS SELECT 1;
EXPLAIN (COSTS OFF) CREATE TABLE bad AS SELECT 1;

SET client_min_messages = warning;
DROP SCHEMA defaults CASCADE;
