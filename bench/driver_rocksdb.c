/*
 * driver_rocksdb.c
 *	  Gives RocksDB the rows and the requests that the tables get.
 *
 * Usage: driver_rocksdb FOLDER CLIENTS ROWS DISTINCT_WORDS MEMTABLE_BYTES CACHE_BYTES
 *
 * Reads a command from each line:
 *	 load								writes the rows
 *	 upsert FIRST BATCHES				for each client; prints the bytes logged
 *	 settle								flushes, and waits for compaction
 *	 read|lookup|range_scan SECONDS		prints the rate
 *	 count MIN_N						prints the number of rows with n >= MIN_N
 *	 show SERIAL						prints a row as psql does
 *	 echo 'TEXT'
 */
#include <endian.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rocksdb/c.h>

#include "bench/driver.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define WORD_DIGITS 16
#define MEMTABLES 4
#define BLOOM_BITS 10

typedef struct Value
{
	int64_t n;
	char payload[PAYLOAD_BYTES];
} Value;

static rocksdb_t *db;
static rocksdb_column_family_handle_t *family;
static rocksdb_readoptions_t *read_options;
static rocksdb_writeoptions_t *write_options;
static int clients;
static int64_t rows;
static int distinct_words;
static int64_t first_serial;
static int64_t batches_per_client;
static _Atomic int64_t logged_bytes;

static void
check(const char *error)
{
	if (error != NULL)
		Fail(error);
}

/* Bytes that sort as the signed key does. */
static uint64_t
encode_key(int64_t key)
{
	return htobe64((uint64_t) key ^ SIGN_BIT);
}

static int64_t
decode_key(const char *bytes)
{
	uint64_t encoded;

	memcpy(&encoded, bytes, sizeof(encoded));
	return (int64_t) (be64toh(encoded) ^ SIGN_BIT);
}

static int64_t
decode_n(const char *value)
{
	int64_t n;

	memcpy(&n, value, sizeof(n));
	return n;
}

static Value
make_value(int64_t serial)
{
	Value value = {.n = serial};
	int length = distinct_words * WORD_DIGITS;

	for (int i = 0; i < distinct_words; i++)
	{
		uint64_t word = (uint64_t) Hash(serial, i + 1) | UINT64_C(1) << 60;

		for (int digit = WORD_DIGITS - 1; digit >= 0; digit--, word >>= 4)
			value.payload[i * WORD_DIGITS + digit] = "0123456789abcdef"[word & 15];
	}
	for (int at = length; at < PAYLOAD_BYTES; at += length)
		memcpy(value.payload + at, value.payload, length);
	return value;
}

static void
write_batch(int64_t first, int64_t end, bool is_scattered)
{
	rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
	char *error = NULL;
	size_t size;

	for (int64_t i = first; i < end; i++)
	{
		uint64_t key = encode_key(Hash(is_scattered ? Scatter(i, rows) : i, 0));
		Value value = make_value(i);

		rocksdb_writebatch_put(batch, (char *) &key, sizeof(key), (char *) &value,
							   sizeof(value));
	}
	rocksdb_write(db, write_options, batch, &error);
	check(error);
	rocksdb_writebatch_data(batch, &size);
	logged_bytes += (int64_t) size;
	rocksdb_writebatch_destroy(batch);
}

static void
load(int client)
{
	for (int64_t i = client * BATCH; i < rows; i += clients * BATCH)
		write_batch(i, i + BATCH < rows ? i + BATCH : rows, false);
}

static void
upsert(int client)
{
	for (int64_t i = 0; i < batches_per_client; i++)
	{
		int64_t first = first_serial + (client * batches_per_client + i) * BATCH;

		write_batch(first, first + BATCH, true);
	}
}

static bool
is_set(const char *property)
{
	uint64_t value;

	if (rocksdb_property_int(db, property, &value) != 0)
		Fail("unknown property");
	return value != 0;
}

static void
settle(void)
{
	rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
	char *error = NULL;

	rocksdb_flush(db, options, &error);
	check(error);
	rocksdb_flushoptions_destroy(options);
	while (is_set("rocksdb.compaction-pending") ||
		   is_set("rocksdb.num-running-compactions"))
	{
		if (is_set("rocksdb.background-errors"))
			Fail("compaction failed");
		usleep(10000);
	}
}

static void
check_value(int64_t key, const char *value, size_t size)
{
	CheckRow(key, decode_n(value), (int64_t) (size - sizeof(int64_t)));
}

static void
check_found(int64_t key, rocksdb_pinnableslice_t *found, const char *error)
{
	size_t size;
	const char *value;

	check(error);
	if (found == NULL)
		Fail("a row is missing");
	value = rocksdb_pinnableslice_value(found, &size);
	check_value(key, value, size);
	rocksdb_pinnableslice_destroy(found);
}

static int
point_read(int client, int64_t serial)
{
	int64_t key = Hash(serial, 0);
	uint64_t encoded = encode_key(key);
	char *error = NULL;
	rocksdb_pinnableslice_t *found =
		rocksdb_get_pinned(db, read_options, (char *) &encoded, sizeof(encoded), &error);

	check_found(key, found, error);
	return 1;
}

static int
lookup(int client, int64_t serial)
{
	uint64_t encoded[BATCH];
	const char *keys[BATCH];
	size_t sizes[BATCH];
	rocksdb_pinnableslice_t *found[BATCH];
	char *errors[BATCH];

	for (int i = 0; i < BATCH; i++)
	{
		encoded[i] = encode_key(Hash(Scatter(serial + i, rows), 0));
		keys[i] = (char *) &encoded[i];
		sizes[i] = sizeof(encoded[i]);
	}
	rocksdb_batched_multi_get_cf(db, read_options, family, BATCH, keys, sizes, found,
								 errors, false);
	for (int i = 0; i < BATCH; i++)
		check_found(decode_key(keys[i]), found[i], errors[i]);
	return BATCH;
}

static void
end_scan(rocksdb_iterator_t *iterator)
{
	char *error = NULL;

	rocksdb_iter_get_error(iterator, &error);
	check(error);
	rocksdb_iter_destroy(iterator);
}

static int
range_scan(int client, int64_t serial)
{
	rocksdb_iterator_t *iterator = rocksdb_create_iterator(db, read_options);
	int64_t key = Hash(serial, 0);
	uint64_t first = encode_key(key);
	int found = 0;

	for (rocksdb_iter_seek(iterator, (char *) &first, sizeof(first));
		 rocksdb_iter_valid(iterator); rocksdb_iter_next(iterator))
	{
		size_t size;
		const char *value;

		key = decode_key(rocksdb_iter_key(iterator, &size));
		value = rocksdb_iter_value(iterator, &size);
		check_value(key, value, size);
		if (++found == RANGE_ROWS)
			break;
	}
	end_scan(iterator);
	CheckRangeEnd(found, key, rows);
	return 1;
}

static int64_t
count(int64_t min_n)
{
	rocksdb_iterator_t *iterator = rocksdb_create_iterator(db, read_options);
	int64_t found = 0;
	size_t size;

	for (rocksdb_iter_seek_to_first(iterator); rocksdb_iter_valid(iterator);
		 rocksdb_iter_next(iterator))
		found += decode_n(rocksdb_iter_value(iterator, &size)) >= min_n;
	end_scan(iterator);
	return found;
}

static void
open_database(const char *folder, int64_t memtable_bytes, int64_t cache_bytes)
{
	rocksdb_options_t *options = rocksdb_options_create();
	rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
	const char *name = "default";
	char *error = NULL;

	rocksdb_block_based_options_set_block_cache(table,
												rocksdb_cache_create_lru(cache_bytes));
	rocksdb_block_based_options_set_filter_policy(
		table, rocksdb_filterpolicy_create_bloom_full(BLOOM_BITS));
	rocksdb_options_set_block_based_table_factory(options, table);
	rocksdb_options_set_create_if_missing(options, true);
	rocksdb_options_set_compression(options, rocksdb_lz4_compression);
	rocksdb_options_set_write_buffer_size(options, memtable_bytes / MEMTABLES);
	rocksdb_options_set_max_write_buffer_number(options, MEMTABLES);
	rocksdb_options_set_max_background_jobs(options, 4);
	db = rocksdb_open_column_families(options, folder, 1, &name,
									  (const rocksdb_options_t *const *) &options,
									  &family, &error);
	check(error);
	read_options = rocksdb_readoptions_create();
	write_options = rocksdb_writeoptions_create();
	rocksdb_writeoptions_set_sync(write_options, true);
}

static int64_t
next_number(void)
{
	return Number(strtok(NULL, " \n"));
}

static void
run_command(const char *command)
{
	if (strcmp(command, "load") == 0)
		RunClients(clients, load);
	else if (strcmp(command, "upsert") == 0)
	{
		first_serial = next_number();
		batches_per_client = next_number();
		logged_bytes = 0;
		RunClients(clients, upsert);
		printf("%" PRId64 "\n", (int64_t) logged_bytes);
	}
	else if (strcmp(command, "settle") == 0)
		settle();
	else if (strcmp(command, "read") == 0)
		printf("%f\n", MeasureRate(point_read, clients, next_number(), rows));
	else if (strcmp(command, "lookup") == 0)
		printf("%f\n", MeasureRate(lookup, clients, next_number(), rows));
	else if (strcmp(command, "range_scan") == 0)
		printf("%f\n", MeasureRate(range_scan, clients, next_number(), rows));
	else if (strcmp(command, "count") == 0)
		printf("%" PRId64 "\n", count(next_number()));
	else if (strcmp(command, "show") == 0)
	{
		Value value = make_value(next_number());

		printf("%" PRId64 "|%" PRId64 "|%.*s\n", Hash(value.n, 0), value.n, PAYLOAD_BYTES,
			   value.payload);
	}
	else if (strcmp(command, "echo") == 0)
		puts(strtok(NULL, "'"));
	else
		Fail("unknown command");
}

int
main(int argc, char **argv)
{
	char line[256];

	if (argc != 7)
		Fail("usage: driver_rocksdb FOLDER CLIENTS ROWS DISTINCT_WORDS MEMTABLE_BYTES"
			 " CACHE_BYTES");
	clients = (int) Number(argv[2]);
	rows = Number(argv[3]);
	distinct_words = (int) Number(argv[4]);
	open_database(argv[1], Number(argv[5]), Number(argv[6]));
	while (fgets(line, sizeof(line), stdin) != NULL)
	{
		const char *command = strtok(line, " ;\n");

		if (command != NULL)
			run_command(command);
		fflush(stdout);
	}
	rocksdb_column_family_handle_destroy(family);
	rocksdb_close(db);
	return 0;
}
