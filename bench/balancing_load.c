/*
 * balancing_load.c
 *	  Sends point reads through the client library, as a Poisson stream.
 *
 * Usage: balancing_load CHOICES RATE SECONDS ROWS SEED SERVER...
 *
 * Prints, for each read, its microseconds and whether the slowed server answered. A time
 * counts from when the read was due, so a slow answer cannot hide the ones it delays.
 */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "src/client/lib/dyntable.h"

/* Also each pool's size: a full pool would steer even random choice. */
#define THREADS 64
#define WARM_UP_SECONDS 1
#define NANOSECONDS 1000000000

typedef struct Read
{
	int64_t due;
	int64_t latency;
	char key[16];
	bool is_slowed;
} Read;

static DynClient *client;
static Read *reads;
static int nreads;
static atomic_int next_read;

static _Noreturn void
fail(const char *message)
{
	fprintf(stderr, "balancing_load: %s\n", message);
	_Exit(1);
}

static DynReply *
checked(DynReply *reply)
{
	if (DynReplyOutcome(reply) != DYN_OK)
		fail(DynReplyMessage(reply));
	return reply;
}

static int64_t
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t) time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static void
perform(Read *read)
{
	const struct timespec due = {read->due / NANOSECONDS, read->due % NANOSECONDS};
	const char *key = read->key;
	DynReply *reply;
	const PGresult *result;

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	reply =
		checked(DynClientRead(client, "SELECT n, slow_down() FROM items WHERE id = $1", 1,
							  &key, DYN_ANY_TIME, 0));
	read->latency = now() - read->due;

	result = DynReplyResult(reply);
	if (PQntuples(result) != 1 || strcmp(PQgetvalue(result, 0, 0), key) != 0)
		fail("wrong answer");
	read->is_slowed = PQgetvalue(result, 0, 1)[0] == 't';
	DynReplyFree(reply);
}

static void *
run_thread(void *argument)
{
	for (int i = next_read++; i < nreads; i = next_read++)
		perform(&reads[i]);
	return NULL;
}

static void
schedule_reads(int rate, int rows)
{
	int64_t due = now();

	reads = calloc(nreads, sizeof(Read));
	if (reads == NULL)
		fail("out of memory");
	for (int i = 0; i < nreads; i++)
	{
		due -= (int64_t) (log(1 - drand48()) * NANOSECONDS / rate);
		reads[i].due = due;
		snprintf(reads[i].key, sizeof(reads[i].key), "%d", (int) (drand48() * rows));
	}
}

static int
number_of(const char *text)
{
	return (int) strtol(text, NULL, 10);
}

int
main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	char pool_size[16];
	int rate;

	if (argc < 7)
		fail("too few arguments");
	snprintf(pool_size, sizeof(pool_size), "%d", THREADS);
	client = DynClientCreate(NULL, NULL);
	DynReplyFree(checked(DynClientSet(client, "choices", argv[1])));
	DynReplyFree(checked(DynClientSet(client, "pool_size", pool_size)));
	DynReplyFree(
		checked(DynClientSetServers(client, argc - 6, (const char *const *) argv + 6)));

	rate = number_of(argv[2]);
	nreads = rate * (WARM_UP_SECONDS + number_of(argv[3]));
	srand48(number_of(argv[5]));
	schedule_reads(rate, number_of(argv[4]));
	for (int i = 0; i < THREADS; i++)
	{
		if (pthread_create(&threads[i], NULL, run_thread, NULL) != 0)
			fail("could not start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	for (int i = rate * WARM_UP_SECONDS; i < nreads; i++)
		printf("%lld %d\n", (long long) reads[i].latency / 1000, reads[i].is_slowed);
	DynClientFree(client);
	free(reads);
	return 0;
}
