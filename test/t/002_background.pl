# Workers flush and compact unasked, and memory and disk stay bounded.
use strict;
use warnings;

use DynTest;
use Test::More;

my $node = start_node(
	'main', conf => q{
dyntable.memory_limit = 16MB
dyntable.cache_size = 1MB
dyntable.max_mounted_tables = 16
});

sub sql
{
	my ($query) = @_;
	return $node->safe_psql('postgres', $query);
}

sub status_query
{
	my ($table, $expression) = @_;
	return "SELECT $expression FROM dyntable.tables WHERE table_name = '$table'::regclass";
}

sub eventually
{
	my ($table, $condition, $name) = @_;
	return ok($node->poll_query_until('postgres', status_query($table, $condition)), $name);
}

# Writes batches of 100 rows of about 1 kB, and returns the most memory that stores took.
sql(q{
CREATE PROCEDURE fill(t regclass, batches int, keys int, INOUT peak numeric DEFAULT 0)
LANGUAGE plpgsql AS $$
BEGIN
	FOR batch IN 0..batches - 1 LOOP
		EXECUTE format('INSERT INTO %s SELECT hashint8extended(g %% $2, 0), repeat(md5(g::text), 32)
			FROM generate_series($1 * 100, $1 * 100 + 99) g
			ON CONFLICT (k) DO UPDATE SET v = excluded.v', t) USING batch, keys;
		COMMIT;
		peak := greatest(peak, (SELECT sum(memory_bytes) FROM dyntable.tables));
	END LOOP;
END $$});

sub create
{
	my ($name, $options) = @_;
	$options = $options ? "OPTIONS ($options)" : '';
	return sql("CREATE FOREIGN TABLE $name (k bigint PRIMARY KEY, v text) SERVER dyntable $options");
}

create('aged');
create('young');
sql(q{ALTER FOREIGN TABLE aged OPTIONS (ADD dynamic_store_auto_flush_period '100 ms');
	INSERT INTO young VALUES (1, ''); INSERT INTO aged VALUES (1, '')});
eventually('aged', 'chunk_count = 1 AND memory_bytes = 0 AND journal_bytes = 0',
	'an old store is flushed');
is(sql(status_query('young', 'chunk_count')), 0, 'a young one is not');

sql("CALL fill('young', 50, 1000000)");
eventually('young', 'flushes = 1 AND memory_bytes > 0', 'a full store is flushed');

# No store fills, but together they take more than half of the memory.
foreach my $number (1 .. 4)
{
	create("part$number");
	sql("CALL fill('part$number', 22, 1000000)");
}
ok( $node->poll_query_until(
		'postgres', q{SELECT sum(flushes) > 0 AND sum(memory_bytes) < 8 * 2^20
			FROM dyntable.tables WHERE table_name::text LIKE 'part%'}),
	'stores are flushed when memory is tight');

create('big');
cmp_ok(sql("CALL fill('big', 1700, 1000000)"),
	'<=', 16 * 2**20, 'ten times the limit is loaded within it');
is(sql('SELECT count(*), sum(length(v)) FROM big'), '170000|174080000', 'and is all there');
eventually('big', 'compactions > 0 AND overlapping_store_count <= 13', 'runs are merged');

create('churn', "min_data_ttl '0', compression 'none'");
sql("CALL fill('churn', 1000, 2000)");
eventually('churn', 'disk_bytes < 40 * 2^20', '100 MB of updates to 2 MB of rows reuse their space');
is( sql(q{SELECT count(*) FROM churn JOIN generate_series(98000, 99999) g
		ON k = hashint8extended(g % 2000, 0) AND v = repeat(md5(g::text), 32)}),
	2000, 'and the last ones won');

# Ascending keys never overlap, so merging runs writes nothing.
create('ascending', "desired_chunk_size '64kB'");
sql("INSERT INTO ascending SELECT g, md5(g::text) FROM generate_series($_ * 500, $_ * 500 + 499) g;"
	  . " SELECT dyntable.flush('ascending')")
  foreach (1 .. 4);
eventually('ascending', 'compactions = 1', 'runs that do not overlap are joined');
is(sql(status_query('ascending', 'chunk_count, compacted_bytes')), '4|0', 'without a rewrite');

create('sought');
sql("INSERT INTO sought SELECT g * 3 + $_ FROM generate_series(0, 99) g; SELECT dyntable.flush('sought')")
  foreach (0 .. 2);
my $seek = 'SELECT sum((SELECT k FROM sought WHERE k >= g % 100 ORDER BY k LIMIT 1))
	FROM generate_series(1, %d) g';
is(sql($seek =~ s/%d/1000/r), 49500, 'a few queries read three runs');
is(sql(status_query('sought', 'overlapping_store_count')), 3, 'and leave them be');
is(sql($seek =~ s/%d/30000/r), 1485000, 'many do too');
eventually('sought', 'overlapping_store_count = 1', 'and have them merged');

# Too unlike in size for a merge, until what the smaller runs hide can go.
create('retained', "compression 'none', max_obsolete_timestamp_ratio '1'");
sql("INSERT INTO retained SELECT g, repeat('x', 1000) FROM generate_series(1, $_) g
	ON CONFLICT (k) DO UPDATE SET v = excluded.v; SELECT dyntable.flush('retained')")
  foreach (3000, 1400, 400, 100);
my $backlog = "SELECT backlog_bytes > 0 OR overlapping_store_count < 4 FROM dyntable.tablets
	WHERE table_name = 'retained'::regclass";
is(sql($backlog), 'f', 'retained overwrites cause no merge');
sql("ALTER FOREIGN TABLE retained OPTIONS (ADD min_data_ttl '1 s')");
eventually('retained', 'overlapping_store_count = 1', 'older ones do');

sql(join(';',
	map { "CREATE FOREIGN TABLE many$_ (k int PRIMARY KEY) SERVER dyntable; INSERT INTO many$_ VALUES ($_)" }
	  1 .. 40));
is(sql('SELECT sum(k) FROM (' . join(' UNION ALL ', map { "TABLE many$_" } 1 .. 40) . ') s'),
	820, 'more tables than can be mounted lose nothing');
sql('DROP FOREIGN TABLE ' . join(', ', map { "many$_" } 1 .. 40));

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
create('alone');
sql("CALL fill('alone', 400, 1000000)");
is(sql('SELECT count(*) FROM alone'), 40000, 'without workers, writers go on');
is(sql(status_query('alone', "flushes > 0 AND write_stall_time > '0'")),
	't', 'slowed, and flushing for themselves');
is(sql('SELECT count(*) FROM dyntable.tables, dyntable.verify(table_name)'), 0, 'all is sound');

done_testing();
