-- Every key type has a heap table's equality and order, and reads back as written.
CREATE SCHEMA key_types;
SET search_path = key_types;
SET enable_sort = off;
SET jit = off;

-- Repeatable random numbers of every magnitude, and bytes from a small alphabet.
CREATE FUNCTION draw(n int, bits int) RETURNS bigint LANGUAGE sql
RETURN ('x' || md5(n::text))::bit(64)::bigint >> (64 - bits + n % bits);
CREATE FUNCTION word(n int, alphabet text) RETURNS text LANGUAGE sql
RETURN translate(left(md5(n::text), n % 6), '0123456789abcdef', repeat(alphabet, 8));

-- Without ICU, another collation that the server does not know to be bytewise.
SELECT coalesce(to_regcollation('"en-x-icu"'), to_regcollation('"C.utf8"')) AS source \gset
CREATE COLLATION english FROM :source;
CREATE TYPE mood AS ENUM ('sad', 'happy');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'happy';
CREATE DOMAIN price AS numeric CHECK (VALUE >= 0);
CREATE DOMAIN code AS varchar(8);
CREATE DOMAIN short_code AS code CHECK (length(VALUE) < 6);

CREATE TABLE cases (id serial, type text, edges text[], random text) USING heap;
INSERT INTO cases (type, edges, random) VALUES
  ('smallint', '{0,-1,1,255,256,-32768,32767}', 'draw(n, 16)'),
  ('integer', '{0,-1,1,-2147483648,2147483647}', 'draw(n, 32)'),
  ('bigint', '{0,-1,1,-9223372036854775808,9223372036854775807}', 'draw(n, 64)'),
  ('oid', '{0,1,2147483647,2147483648,4294967295}', 'draw(n, 32)::int'),
  ('money', '{0,-0.01,-92233720368547758.08,92233720368547758.07}', 'draw(n, 40)'),
  ('real', '{-0,0,NaN,-NaN,Infinity,-Infinity,1e-45,-1e-45,3.4028235e38,-3.4028235e38}',
   'draw(n, 64) / 1e9'),
  ('double precision', '{-0,0,NaN,-NaN,Infinity,-Infinity,5e-324,-5e-324,1.7e308,-1.7e308}',
   'draw(n, 64) / 1e9'),
  ('numeric', '{2.50,2.5,0.00,0,-0.0,NaN,Infinity,-Infinity,1,1.0001,1.00000001,-1,-1.0001,
                -1.00000001,9999,10000,1e4,0.0255,0.0256,1e-1000,-1e-1000,1e1000,-1e1000}',
   'draw(n, 64) * 10::numeric ^ (n % 23 - 15)'),
  ('boolean', '{t,f,yes}', 'n % 2 = 0'),
  ('text', ARRAY['', ' ', 'a', 'a ', 'A', E'\x01', E'\x01\x01', E'\x02', 'é', '😀', repeat('x', 2000)],
   $$word(n, E'a\x01\x02é')$$),
  ('text COLLATE "POSIX"', '{apple,Mango,zest}', $$word(n, 'aBé ')$$),
  ('text COLLATE english', '{apple,Mango,zest}', $$word(n, 'aBé ')$$),
  ('varchar(9)', '{"",a,"a "}', $$word(n, 'ab ')$$),
  ('char(6)', ARRAY['', ' ', 'a', 'a ', E'a\t'], $$word(n, E'a \t')$$),
  ('bpchar', ARRAY['a  ', 'a', ' ', '', E'a\t'], $$word(n, E'a \t')$$),
  ('"char"', ARRAY['', 'a', '\177', '\200', '\377'], 'draw(n, 8)::int'),
  ('name', ARRAY['', 'a', repeat('n', 63), repeat('n', 64)], $$word(n, E'a\x01é')$$),
  ('bytea', ARRAY['\x', '\x00', '\x0000', '\x01', '\x0001', '\x0100', '\x02', '\xff', '\xff00'],
   $$decode(repeat(word(n, '0001f'), 2), 'hex')$$),
  ('uuid', ARRAY[repeat('0', 32), repeat('f', 32)], 'md5(n::text)'),
  ('date', '{2000-01-01,1999-12-31,infinity,-infinity,4713-01-01 BC,5874897-12-31}',
   $$date '2000-01-01' + draw(n, 20)::int$$),
  ('time', '{00:00,24:00,23:59:59.999999}', $$time '12:00' + draw(n, 40) * interval '1 us'$$),
  ('timetz', '{12:00+00,13:00+01,11:00-01,12:00:00Z,00:00+15:59,24:00-15:59}',
   $$format('%s:30%s%s', n % 24, CASE WHEN n % 5 < 2 THEN '+' ELSE '-' END, n % 13)$$),
  ('timestamp', '{2000-01-01,1999-12-31 23:59:59.999999,infinity,-infinity}',
   $$timestamp '2000-01-01' + draw(n, 52) * interval '1 us'$$),
  ('timestamptz', '{2000-01-01 00:00+00,2000-01-01 01:00+01,infinity,-infinity}',
   $$timestamptz '2000-01-01' + draw(n, 52) * interval '1 us'$$),
  ('interval', '{1 mon,30 days,720 hours,0,1 day -24 hours,-1 us,-1 day,-24 hours,
                 178000000 years,-178000000 years}',
   'make_interval(months => n % 3 - 1, days => draw(n, 7)::int, secs => draw(n + 1, 24))'),
  ('inet', '{0.0.0.0/0,10.0.0.0/8,10.0.0.1/8,10.0.0.0/9,10.128.0.0/8,10.0.0.0,10.0.0.0/32,
             ::/0,::1,ffff::/16,::ffff:10.0.0.0}',
   $$set_masklen(inet '128.0.0.0' + draw(n, 31), n % 33)$$),
  ('cidr', '{10/8,10.0/16,::/0}', $$set_masklen(inet '8000::' + draw(n, 64), 128 - n % 70)$$),
  ('macaddr', '{00:00:00:00:00:00,ff:ff:ff:ff:ff:ff}', 'left(md5(n::text), 12)'),
  ('macaddr8', '{00:00:00:00:00:00:00:00,ff:ff:ff:ff:ff:ff:ff:ff}', 'left(md5(n::text), 16)'),
  ('pg_lsn', '{0/0,80000000/0,FFFFFFFF/FFFFFFFF}', $$pg_lsn '80000000/0' + draw(n, 64)$$),
  ('xid8', '{0,9223372036854775808,18446744073709551615}', 'abs(draw(n, 63))::text'),
  ('mood', '{sad,calm,happy}', $$'calm'$$),
  ('price', '{2.50,2.5,0}', 'abs(draw(n, 12)) / 8.0'),
  ('short_code', '{"",a}', $$word(n, 'ab')$$);

-- What a table says to each kind of question. The probes include equal values
-- that are written differently.
CREATE FUNCTION answers(t text) RETURNS TABLE (question text, answer text)
LANGUAGE plpgsql AS $$
DECLARE
  query text;
BEGIN
  FOR question, query IN VALUES
    ('read back', 'SELECT t::text FROM %s t ORDER BY n'),
    ('ascending', 'SELECT n FROM %s ORDER BY k, tail'),
    ('descending', 'SELECT n FROM %s ORDER BY k DESC, tail DESC'),
    ('equal', 'SELECT (SELECT sum(n) FROM %s WHERE k = p.k) FROM probes p ORDER BY n'),
    ('below', 'SELECT (SELECT sum(n) FROM %s WHERE k < p.k) FROM probes p ORDER BY n'),
    ('above', 'SELECT (SELECT sum(n) FROM %s WHERE k > p.k) FROM probes p ORDER BY n')
  LOOP
    EXECUTE format('SELECT ARRAY(%s)::text', format(query, t)) INTO answer;
    RETURN NEXT;
  END LOOP;
END $$;

CREATE FUNCTION differences(stage text) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
  RETURN ARRAY(SELECT stage || ': ' || question
               FROM (SELECT * FROM answers('twin') EXCEPT SELECT * FROM answers('dynamic')) d);
END $$;

CREATE TABLE results (id int, key text, probes bigint, stored bigint, ordered boolean,
                      differences text[]) USING heap;

CREATE PROCEDURE try_case(c cases, key text) LANGUAGE plpgsql AS $$
DECLARE
  columns text := format('k %s, tail int, n int', c.type);
  base text := split_part(c.type, ' COLLATE', 1);
  found_differences text[];
  plan json;
BEGIN
  EXECUTE format('CREATE TABLE probes (%s) USING heap', columns);
  EXECUTE format('INSERT INTO probes SELECT e::%s, n %% 2, n - 100
                  FROM unnest($1) WITH ORDINALITY u (e, n)', base) USING c.edges;
  EXECUTE format('INSERT INTO probes SELECT (%s)::%s, n %% 2, n FROM generate_series(1, 100) n',
                 c.random, base);
  EXECUTE format('CREATE TABLE twin (%s, PRIMARY KEY (%s)) USING heap', columns, key);
  EXECUTE format('CREATE FOREIGN TABLE dynamic (%s) SERVER dyntable OPTIONS (key %L)',
                 columns, key);
  INSERT INTO twin SELECT * FROM probes ORDER BY n ON CONFLICT DO NOTHING;
  INSERT INTO dynamic SELECT * FROM probes ORDER BY n ON CONFLICT DO NOTHING;
  COMMIT;
  found_differences := differences('memory');
  PERFORM dyntable.flush('dynamic'::text::regclass);
  found_differences := found_differences || differences('chunks');

  EXECUTE 'EXPLAIN (FORMAT JSON) SELECT * FROM dynamic ORDER BY k' INTO plan;
  INSERT INTO results
  SELECT c.id, key, (SELECT count(*) FROM probes), (SELECT count(*) FROM dynamic),
         plan->0->'Plan'->>'Node Type' <> 'Sort', found_differences;
  DROP TABLE probes, twin;
  DROP FOREIGN TABLE dynamic;
END $$;

-- A column after the first shows that each encoding's end can be found.
DO $$
DECLARE
  c cases;
BEGIN
  FOR c IN SELECT * FROM cases LOOP
    CALL try_case(c, 'k');
    CALL try_case(c, 'k, tail');
  END LOOP;
END $$;

SELECT type, alone.probes, alone.stored, alone.ordered,
       alone.differences || composite.differences AS differences
FROM cases
JOIN results alone ON alone.id = cases.id AND alone.key = 'k'
JOIN results composite ON composite.id = cases.id AND composite.key = 'k, tail'
ORDER BY cases.id;

SET client_min_messages = warning;
DROP SCHEMA key_types CASCADE;
