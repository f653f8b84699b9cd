-- The layout that scripts/shards starts with.
CREATE EXTENSION postgres_fdw;

-- The first shard names its standby too, and so follows a promotion.
SELECT dyntable.add_shard('shard1', jsonb_build_object('dbname', 'postgres',
	'host', :'host' || ',' || :'host', 'port', :'ports1', 'target_session_attrs', 'read-write')),
	dyntable.add_shard('shard2', jsonb_build_object('dbname', 'postgres',
	'host', :'host', 'port', :'port2'));
CREATE USER MAPPING FOR CURRENT_USER SERVER shard1;
CREATE USER MAPPING FOR CURRENT_USER SERVER shard2;

CREATE TABLE accounts (id bigint NOT NULL, balance numeric NOT NULL) PARTITION BY HASH (id);
SELECT dyntable.distribute('accounts', '{shard1,shard2}', key => '{id}');
INSERT INTO accounts SELECT id, 100 FROM generate_series(1, 10000) id;

SELECT tableoid::regclass AS partition, count(*) FROM accounts GROUP BY 1 ORDER BY 1;
EXPLAIN (VERBOSE, COSTS OFF) SELECT balance FROM accounts WHERE id = 5;
