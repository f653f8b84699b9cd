-- dyntable.farm_hash gives YTsaurus's values, which are unsigned there.
SET search_path = dyntable;
SELECT expected, (hash + 2::numeric ^ 64) % (2::numeric ^ 64) = expected AS matches
FROM (VALUES
  (farm_hash(12345678, 42), 16453323425893019626),
  (farm_hash(12345678::bigint, true), 10502610411105654667),
  (farm_hash(42.0::float8, '0'), 12125805494429148155),
  (farm_hash(false, ''), 10248854568006048452),
  (farm_hash('abc', -1000000), 9998489714118868374),
  (farm_hash(NULL), 3315701238936582721),
  (farm_hash(0), 3315701238936582721),
  (farm_hash(false), 3315701238936582721),
  (farm_hash(1), 933529381690826619),
  (farm_hash(true), 933529381690826619),
  (farm_hash(42), 8164349598829955404),
  (farm_hash(-1::smallint), 7129902556246829656),
  (farm_hash(''), 18213160808259878197),
  (farm_hash('abc'), 8869018260447729478),
  (farm_hash(repeat('a', 20)), 14339718656537383475),
  (farm_hash(repeat('a', 40)), 15732518851600429708),
  (farm_hash(repeat('a', 100)), 9838667642474393732),
  (farm_hash(1, NULL, 'abc'), 17126023766175420349)) v (hash, expected);

-- Only the value counts, not its width or wrapping.
CREATE DOMAIN public.label AS varchar(9);
SELECT DISTINCT unnest(ARRAY[farm_hash('abc'::text), farm_hash('abc'::public.label), farm_hash('abc'::char(9)),
                             farm_hash('abc'::name), farm_hash('abc'::bytea)]);
SELECT farm_hash(1.5::real) = farm_hash(1.5::float8) AS real,
       farm_hash(VARIADIC ARRAY[1, NULL, -3]) = farm_hash(1::int2, NULL, -3::int8) AS "array",
       farm_hash(u) = farm_hash(uuid_send(u)) AS uuid
FROM gen_random_uuid() u;
SELECT farm_hash(42.0);
DROP DOMAIN public.label;
