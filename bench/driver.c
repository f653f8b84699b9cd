/*
 * driver.c
 *	  What the drivers of PostgreSQL and of RocksDB share: the rows, and the clients.
 */
#include "postgres_fe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "common/hashfn.h"

#include "bench/driver.h"

#define SCATTER_PRIME 2654435761

typedef struct Client
{
	pthread_t thread;
	int number;
	void (*work)(int client);
} Client;

static Request current_request;
static int64_t current_rows;
static double deadline;
static _Atomic int64_t total;

void
Fail(const char *message)
{
	fprintf(stderr, "driver: %s\n", message);
	_Exit(1);
}

int64_t
Number(const char *text)
{
	char *end = NULL;
	int64_t number = text == NULL ? 0 : strtoll(text, &end, 10);

	if (end == text || *end != '\0')
		Fail("expected a number");
	return number;
}

/* SQL's hashint8extended, for a value that is not negative. */
int64_t
Hash(int64_t value, int seed)
{
	return (int64_t) hash_bytes_uint32_extended((uint32) (value ^ (value >> 32)), seed);
}

int64_t
Scatter(int64_t serial, int64_t rows)
{
	return serial * SCATTER_PRIME % rows;
}

/* For a row as it was loaded. */
void
CheckRow(int64_t key, int64_t n, int64_t payload_bytes)
{
	if (key != Hash(n, 0) || payload_bytes != PAYLOAD_BYTES)
		Fail("a row is wrong");
}

/* Keys are uniform, so only a range that ends near the highest one may be short. */
void
CheckRangeEnd(int found, int64_t last_key, int64_t rows)
{
	if (found != RANGE_ROWS &&
		(found == 0 || last_key < INT64_MAX - INT64_MAX / rows * 64))
		Fail("a range has the wrong number of rows");
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + (double) time.tv_nsec / 1e9;
}

static void *
run_client(void *argument)
{
	const Client *client = argument;

	client->work(client->number);
	return NULL;
}

void
RunClients(int clients, void (*work)(int client))
{
	Client all[clients];

	for (int i = 0; i < clients; i++)
	{
		all[i] = (Client){.number = i, .work = work};
		if (pthread_create(&all[i].thread, NULL, run_client, &all[i]) != 0)
			Fail("could not start a thread");
	}
	for (int i = 0; i < clients; i++)
		pthread_join(all[i].thread, NULL);
}

static void
repeat_request(int client)
{
	/* A seed of its own, so that no round repeats the keys of its warm-up. */
	uint64_t seed = (uint64_t) (deadline * 1000);
	unsigned short state[3] = {seed, seed >> 16, client};
	int64_t done = 0;

	while (now() < deadline)
		done += current_request(client, nrand48(state) % current_rows);
	total += done;
}

double
MeasureRate(Request request, int clients, int64_t seconds, int64_t rows)
{
	double start = now();

	current_request = request;
	current_rows = rows;
	deadline = start + (double) seconds;
	total = 0;
	RunClients(clients, repeat_request);
	return (double) total / (now() - start);
}
