/*
 * visits.c
 *	  Counts a visit to a page on the primary, and reads the count back from any server.
 *
 *	  psql -c 'CREATE TABLE visits (page text PRIMARY KEY, n bigint) USING dyntable'
 *	  cc -o visits visits.c $(pkg-config --cflags --libs dyntable)
 *	  ./visits /index.html 'host=db1 dbname=app' 'host=db2 dbname=app'
 */
#include <stdbool.h>
#include <stdio.h>

#include <dyntable.h>

static void
log_event(void *stream, const char *message)
{
	fprintf(stream, "log: %s\n", message);
}

/* Frees the reply. */
static bool
succeeded(DynReply *reply)
{
	DynOutcome outcome = DynReplyOutcome(reply);

	if (outcome != DYN_OK)
		fprintf(stderr, "error: %s\n", DynReplyMessage(reply));
	if (outcome == DYN_UNKNOWN)
		fprintf(stderr, "Trying again might count this visit twice.\n");
	DynReplyFree(reply);
	return outcome == DYN_OK;
}

static bool
visit(DynClient *client, const char *page)
{
	int64_t timestamp = DYN_ANY_TIME;
	DynReply *reply;

	if (!succeeded(DynClientWrite(
			client,
			"INSERT INTO visits VALUES ($1, 1) ON CONFLICT (page) DO UPDATE SET n = visits.n + 1",
			1, &page, &timestamp, 0)))
		return false;

	/* With the timestamp, a standby too shows this visit. */
	reply = DynClientRead(client, "SELECT n FROM visits WHERE page = $1", 1, &page,
						  timestamp, 0);
	if (DynReplyOutcome(reply) == DYN_OK && PQntuples(DynReplyResult(reply)) == 1)
		printf("%s: %s\n", page, PQgetvalue(DynReplyResult(reply), 0, 0));
	return succeeded(reply);
}

int
main(int argc, char **argv)
{
	DynClient *client;
	bool is_done;

	if (argc < 3)
	{
		fprintf(stderr, "usage: %s PAGE SERVER...\n", argv[0]);
		return 2;
	}

	/* If this gives NULL, the next call fails. */
	client = DynClientCreate(log_event, stderr);
	is_done = succeeded(DynClientSet(client, "timeout", "10000")) &&
			  succeeded(DynClientSetServers(client, argc - 2,
											(const char *const *) argv + 2)) &&
			  visit(client, argv[1]);
	DynClientFree(client);
	return is_done ? 0 : 1;
}
