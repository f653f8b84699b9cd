/*
 * driver_postgres.c
 *	  Sends prepared reads of many rows, which pgbench can neither make up nor check.
 *
 * Usage: driver_postgres lookup|range_scan CLIENTS SECONDS ROWS
 *
 * Prints keys or scans a second.  Parameters and results are binary.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libpq-fe.h>

#include "bench/driver.h"

#define INT8_OID 20

typedef struct __attribute__((packed)) KeyArray
{
	uint32_t dimensions, has_nulls, type, length, lower_bound;
	struct __attribute__((packed))
	{
		uint32_t size;
		uint64_t value;
	} keys[BATCH];
} KeyArray;

static PGconn **connections;
static int64_t rows;

static PGresult *
execute(int client, const void *parameter, int size)
{
	const char *value = parameter;
	const int binary = 1;
	PGresult *result =
		PQexecPrepared(connections[client], "read", 1, &value, &size, &binary, binary);

	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		Fail(PQerrorMessage(connections[client]));
	return result;
}

static int64_t
get_integer(const PGresult *result, int row, int column)
{
	uint64_t value;

	memcpy(&value, PQgetvalue(result, row, column), sizeof(value));
	return (int64_t) be64toh(value);
}

static int64_t
checked_key(const PGresult *result, int row)
{
	int64_t key = get_integer(result, row, 0);

	CheckRow(key, get_integer(result, row, 1), PQgetlength(result, row, 2));
	return key;
}

static int
lookup(int client, int64_t serial)
{
	KeyArray array = {htobe32(1),	  0,		  htobe32(INT8_OID),
					  htobe32(BATCH), htobe32(1), {{0}}};
	int64_t unmatched = 0;
	PGresult *result;

	for (int i = 0; i < BATCH; i++)
	{
		int64_t key = Hash(Scatter(serial + i, rows), 0);

		array.keys[i].size = htobe32(sizeof(key));
		array.keys[i].value = htobe64(key);
		unmatched ^= key;
	}
	result = execute(client, &array, sizeof(array));
	for (int i = 0; i < PQntuples(result); i++)
		unmatched ^= checked_key(result, i);
	if (PQntuples(result) != BATCH || unmatched != 0)
		Fail("a lookup gave other keys than it asked for");
	PQclear(result);
	return BATCH;
}

static int
range_scan(int client, int64_t serial)
{
	int64_t last = Hash(serial, 0);
	uint64_t first = htobe64(last);
	PGresult *result = execute(client, &first, sizeof(first));

	for (int i = 0; i < PQntuples(result); i++)
	{
		int64_t key = checked_key(result, i);

		if (i == 0 ? key != last : key <= last)
			Fail("a range is out of order");
		last = key;
	}
	CheckRangeEnd(PQntuples(result), last, rows);
	PQclear(result);
	return 1;
}

int
main(int argc, char **argv)
{
	bool is_lookup;
	int clients;
	char query[128];

	if (argc != 5)
		Fail("usage: driver_postgres lookup|range_scan CLIENTS SECONDS ROWS");
	is_lookup = strcmp(argv[1], "lookup") == 0;
	clients = (int) Number(argv[2]);
	rows = Number(argv[4]);
	snprintf(query, sizeof(query),
			 is_lookup
				 ? "SELECT id, n, payload FROM items WHERE id = ANY($1)"
				 : "SELECT id, n, payload FROM items WHERE id >= $1 ORDER BY id LIMIT %d",
			 RANGE_ROWS);

	connections = calloc(clients, sizeof(PGconn *));
	if (connections == NULL)
		Fail("out of memory");
	for (int i = 0; i < clients; i++)
	{
		PGresult *result;

		connections[i] = PQconnectdb("");
		result = PQprepare(connections[i], "read", query, 0, NULL);
		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			Fail(PQerrorMessage(connections[i]));
		PQclear(result);
	}
	printf("%f\n",
		   MeasureRate(is_lookup ? lookup : range_scan, clients, Number(argv[3]), rows));
	for (int i = 0; i < clients; i++)
		PQfinish(connections[i]);
	return 0;
}
