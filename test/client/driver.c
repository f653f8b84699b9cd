/*
 * driver.c
 *	  Lets a TAP script call the client library.
 *
 * A command is a line of fields between tabs, where \N is a null pointer. Its answer is a
 * line too: outcome, SQLSTATE, timestamp, rows (a,b;c,d) and message.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "src/client/lib/dyntable.h"

#define MAX_FIELDS 16
#define LOAD_THREADS 6

static DynClient *client;
static DynTransaction *transaction;

static pthread_t load_threads[LOAD_THREADS];
static atomic_bool load_runs;
static atomic_int load_rounds;
static atomic_int load_failures;

/* If positive, which of this thread's next allocations fails. */
static _Thread_local int failing_allocation;

/* The linker's --wrap sends the library's allocations here. */
#define WRAP(type, name, parameters, arguments)                                          \
	extern type real_##name parameters __asm__("__real_" #name);                         \
	extern type wrap_##name parameters __asm__("__wrap_" #name);                         \
	type wrap_##name parameters                                                          \
	{                                                                                    \
		if (failing_allocation > 0 && --failing_allocation == 0)                         \
			return NULL;                                                                 \
		return real_##name arguments;                                                    \
	}

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(char *, strdup, (const char *text), (text))

static void
log_event(void *stream, const char *message)
{
	fprintf(stream, "%s\n", message);
}

static void
print_on_one_line(const char *text)
{
	for (; *text != '\0'; text++)
		putchar(*text == '\n' || *text == '\t' ? ' ' : *text);
}

static void
answer(DynReply *reply, int64_t timestamp)
{
	static const char *const outcomes[] = {"ok",		  "unknown",   "rejected",
										   "unavailable", "timed out", "invalid",
										   "no resources"};
	const PGresult *result = DynReplyResult(reply);
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	printf("%s\t%s\t%" PRId64 "\t", outcomes[DynReplyOutcome(reply)],
		   sqlstate != NULL ? sqlstate : "", timestamp);
	for (int row = 0; row < PQntuples(result); row++)
	{
		for (int column = 0; column < PQnfields(result); column++)
		{
			fputs(column > 0 ? "," : row > 0 ? ";" : "", stdout);
			print_on_one_line(PQgetvalue(result, row, column));
		}
	}
	putchar('\t');
	print_on_one_line(DynReplyMessage(reply));
	putchar('\n');
	DynReplyFree(reply);
}

/* Counts a failure unless the reply has a number, which it returns. */
static long
expect_number(DynReply *reply)
{
	long number = -1;

	if (DynReplyOutcome(reply) == DYN_OK && PQntuples(DynReplyResult(reply)) == 1)
		number = strtol(PQgetvalue(DynReplyResult(reply), 0, 0), NULL, 10);
	else
	{
		fprintf(stderr, "load failed: %s\n", DynReplyMessage(reply));
		load_failures++;
	}
	DynReplyFree(reply);
	return number;
}

/* Increments a counter of its own, and must read back what it wrote. */
static void *
run_load(void *argument)
{
	char id[16];
	const char *params[] = {id};

	snprintf(id, sizeof(id), "%d", (int) ((pthread_t *) argument - load_threads));
	while (load_runs)
	{
		int64_t timestamp = DYN_ANY_TIME;
		long written = expect_number(
			DynClientWrite(client, "UPDATE load SET n = n + 1 WHERE id = $1 RETURNING n",
						   1, params, &timestamp, 0));
		long seen = expect_number(
			DynClientRead(client, "SELECT n FROM load, pg_sleep(0.01) WHERE id = $1", 1,
						  params, timestamp, 0));

		load_failures += seen != written;
		load_rounds++;
	}
	return NULL;
}

/* Starts or stops the load, or does neither, and answers with its rounds and failures. */
static void
control_load(const char *action)
{
	if (strcmp(action, "start") == 0)
	{
		load_runs = true;
		for (int i = 0; i < LOAD_THREADS; i++)
		{
			if (pthread_create(&load_threads[i], NULL, run_load, &load_threads[i]) != 0)
				abort();
		}
	}
	else if (strcmp(action, "stop") == 0)
	{
		load_runs = false;
		for (int i = 0; i < LOAD_THREADS; i++)
			pthread_join(load_threads[i], NULL);
	}
	printf("ok\t\t0\t%d,%d\t\n", load_rounds, load_failures);
}

static int64_t
number_of(const char *field)
{
	return field != NULL ? strtoll(field, NULL, 10) : 0;
}

/* Statements come as: timeout, timestamp (only for a read), SQL, parameters. */
static DynReply *
call(const char *name, const char *const *args, int count, int64_t *timestamp)
{
	int timeout = (int) number_of(args[0]);
	DynTransaction *ending = transaction;

	if (strcmp(name, "set") == 0)
		return DynClientSet(client, args[0], args[1]);
	if (strcmp(name, "servers") == 0)
		return DynClientSetServers(client, count, args);
	if (strcmp(name, "watch") == 0)
		return DynClientWatchServers(client, args[0]);
	if (strcmp(name, "status") == 0)
		return DynClientStatus(client);
	if (strcmp(name, "read") == 0)
		return DynClientRead(client, args[2], count - 3, args + 3, number_of(args[1]),
							 timeout);
	if (strcmp(name, "write") == 0)
		return DynClientWrite(client, args[1], count - 2, args + 2, timestamp, timeout);
	if (strcmp(name, "begin") == 0)
		return DynClientBegin(client, &transaction, timeout);
	if (strcmp(name, "run") == 0)
		return DynTransactionRun(transaction, args[1], count - 2, args + 2, timeout);

	transaction = NULL;
	if (strcmp(name, "commit") == 0)
		return DynTransactionCommit(ending, timestamp, timeout);
	if (strcmp(name, "rollback") == 0)
		DynTransactionRollback(ending);
	else if (strcmp(name, "renew") == 0)
	{
		DynClientFree(client);
		client = DynClientCreate(log_event, stderr);
	}
	else
		abort();
	return DynClientStatus(client);
}

/* "starve N COMMAND..." makes the command's Nth allocation fail. */
static void
run_line(char *line)
{
	const char *fields[MAX_FIELDS] = {""};
	int count = 0;
	int first = 0;
	int64_t timestamp = DYN_ANY_TIME;
	DynReply *reply;

	line[strcspn(line, "\n")] = '\0';
	fields[count++] = strsep(&line, "\t");
	while (line != NULL && count < MAX_FIELDS)
	{
		const char *field = strsep(&line, "\t");

		fields[count++] = strcmp(field, "\\N") == 0 ? NULL : field;
	}
	if (strcmp(fields[0], "load") == 0 && fields[1] != NULL)
	{
		control_load(fields[1]);
		return;
	}
	if (strcmp(fields[0], "starve") == 0 && fields[2] != NULL)
	{
		failing_allocation = (int) number_of(fields[1]);
		first = 2;
	}
	reply = call(fields[first], fields + first + 1, count - first - 1, &timestamp);
	failing_allocation = 0;
	answer(reply, timestamp);
}

int
main(void)
{
	char *line = NULL;
	size_t size = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	while (getline(&line, &size, stdin) > 0)
		run_line(line);
	free(line);
	DynClientFree(client);
	return 0;
}
