/*
 * read.c
 *	  Reads, which may be tried on one server after another.
 */
#include <inttypes.h>

#include "src/client/lib/roles.h"
#include "src/client/lib/statement.h"
#include "src/client/lib/transaction.h"

#define SQL_SIZE 96

/* Whether the primary is yet to be tried, should this server lack the timestamp. */
static bool
may_lag(const DynLease *lease)
{
	return lease->is_standby && !lease->needs.prefers_primary;
}

/* A standby's wait must leave the primary some time. */
static int64_t
replay_wait(const DynLease *lease)
{
	int64_t half = (lease->deadline - dyn_now()) / 2;
	int limit = lease->client->settings[DYN_REPLAY_WAIT];

	return half < 1 ? 1 : half < limit ? half : limit;
}

/*
 * The timestamp is awaited before the statement is parsed and gets its snapshot, so that
 * the catalogs and heap tables are as new. That takes READ COMMITTED. The rollback undoes
 * whatever a statement does to get around READ ONLY.
 */
static bool
try_read(DynLease *lease, const DynCommand *statement, bool *has_missed, DynReply *reply)
{
	DynCommand commands[7] = {{.sql = "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY"}};
	DynCommand timeout = dyn_lease_timeout_command(lease);
	int64_t timestamp = lease->needs.timestamp;
	int count = 1;
	char limit[SQL_SIZE];
	char await[SQL_SIZE];
	char travel[SQL_SIZE];

	if (timestamp != DYN_ANY_TIME)
	{
		snprintf(limit, SQL_SIZE, "SET LOCAL statement_timeout = %" PRId64,
				 replay_wait(lease));
		snprintf(await, SQL_SIZE,
				 "SELECT dyntable.await_timestamp(%" PRId64 ", %" PRId64 ")", timestamp,
				 lease->timeline);
		snprintf(travel, SQL_SIZE, "SET LOCAL dyntable.read_timestamp = '%" PRId64 "'",
				 timestamp);

		/* The short limit may strike any command up to the one that replaces it. */
		commands[count++] = may_lag(lease) ? (DynCommand){.sql = limit} : timeout;
		commands[count++] = (DynCommand){.sql = await, .has_failed = has_missed};
		commands[count++] = (DynCommand){.sql = travel, .has_failed = has_missed};
		timeout.has_failed = has_missed;
	}
	commands[count++] = timeout;
	commands[count++] = *statement;
	commands[count++] = (DynCommand){.sql = "ROLLBACK"};
	return dyn_wire_run(&lease->wire, commands, count, reply);
}

static void
note_lag(const DynLease *lease)
{
	pthread_mutex_lock(&lease->client->lock);
	dyn_note_lag(lease->wire.server, lease->needs.timestamp);
	dyn_serve_waiters(lease->client);
	pthread_mutex_unlock(&lease->client->lock);
}

static bool
is_recovery_conflict(const DynLease *lease, const DynReply *reply)
{
	return lease->is_standby && (dyn_has_sqlstate(reply->result, "40001") ||
								 dyn_has_sqlstate(reply->result, "40P01"));
}

/* After a failure, adjusts the needs and returns whether to try again. */
static bool
plan_retry(DynLease *lease, int *retries, bool has_missed, const DynReply *reply)
{
	if (reply->outcome == DYN_UNAVAILABLE)
		dyn_lease_suspect(lease);
	lease->needs.avoided_id = lease->wire.server->id;

	if (has_missed && may_lag(lease))
	{
		note_lag(lease);
		lease->needs.prefers_primary = true;
	}
	else if ((reply->outcome != DYN_UNAVAILABLE && !is_recovery_conflict(lease, reply)) ||
			 *retries == 0)
		return false;
	else if (--*retries == 0)
		lease->needs.prefers_primary = true;
	return dyn_now() < lease->deadline;
}

static void
read_anywhere(DynLease *lease, const DynCommand *statement, DynReply *reply)
{
	int retries = lease->client->settings[DYN_RETRIES];
	bool is_done = false;

	while (!is_done && dyn_lease_acquire(lease, reply))
	{
		bool has_missed = false;

		is_done = try_read(lease, statement, &has_missed, reply) ||
				  !plan_retry(lease, &retries, has_missed, reply);
		dyn_lease_release(lease);
	}
}

DynReply *
DynClientRead(DynClient *client, const char *sql, int nparams, const char *const *params,
			  int64_t timestamp, int timeout)
{
	DynReply *reply = dyn_reply_create(client);
	const DynCommand statement = {sql, params, nparams, .is_wanted = true};
	DynLease lease = {.client = client, .needs.timestamp = timestamp};

	if (reply->outcome != DYN_OK || !dyn_check_statement(&statement, reply) ||
		!dyn_lease_set_timeout(&lease, timeout, reply))
		return reply;

	if (timestamp < 0)
		dyn_fail(reply, DYN_INVALID, "timestamp must not be negative");
	else if (timestamp != DYN_LATEST)
		read_anywhere(&lease, &statement, reply);
	else if (dyn_begin_on_primary(&lease, "BEGIN READ ONLY", &statement, reply))
		dyn_lease_release(&lease);
	return reply;
}
