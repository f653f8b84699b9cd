/*
 * transaction.c
 *	  Transactions on the primary, of one statement or of many.
 *
 * COMMIT always has a round trip to itself. Whatever goes wrong before it is sent,
 * nothing has been committed and nothing ever will be. Only then is a write tried again.
 */
#include <stdlib.h>

#include "src/client/lib/roles.h"
#include "src/client/lib/statement.h"
#include "src/client/lib/transaction.h"

struct DynTransaction
{
	DynLease lease;
	bool lacks_statement; /* one was never sent, so the server knows of no failure */
};

/* A server can turn into a standby between two probes, above all behind a pooler. */
static bool
try_begin(DynLease *lease, const char *begin, const DynCommand *statement,
		  DynReply *reply)
{
	bool is_standby = false;
	DynCommand commands[4] = {{.sql = begin},
							  {.sql = "SHOW in_hot_standby", .is_on = &is_standby}};
	int count = 2;

	if (statement != NULL)
	{
		commands[count++] = dyn_lease_timeout_command(lease);
		commands[count++] = *statement;
	}
	dyn_wire_run(&lease->wire, commands, count, reply);
	if (is_standby)
	{
		dyn_reply_reset(reply);
		dyn_fail(reply, DYN_UNAVAILABLE, "server \"%s\" has become a standby",
				 lease->wire.server->name);
	}
	return reply->outcome == DYN_OK;
}

bool
dyn_begin_on_primary(DynLease *lease, const char *begin, const DynCommand *statement,
					 DynReply *reply)
{
	int retries = lease->client->settings[DYN_RETRIES];

	lease->needs.timestamp = DYN_LATEST;
	while (dyn_lease_acquire(lease, reply))
	{
		if (try_begin(lease, begin, statement, reply))
		{
			/* From here on, the work cannot move to another server. */
			lease->wire.should_give_up = NULL;
			return true;
		}
		if (reply->outcome == DYN_UNAVAILABLE)
			dyn_lease_suspect(lease);
		dyn_lease_release(lease);
		if (reply->outcome != DYN_UNAVAILABLE || retries-- == 0)
			break;
	}
	return false;
}

static bool
check_connection(DynLease *lease, DynReply *reply)
{
	return dyn_wire_check(&lease->wire) ||
		   dyn_fail(reply, DYN_UNAVAILABLE,
					"transaction was rolled back: connection to server \"%s\" is closed",
					lease->wire.server->name);
}

/* Every failure that can be foreseen is found here, while its outcome is certain. */
static bool
may_commit(DynLease *lease, DynReply *reply)
{
	const DynServer *server = lease->wire.server;
	DynState state;

	if (!check_connection(lease, reply))
		return false;
	if (PQtransactionStatus(lease->wire.pg) != PQTRANS_INTRANS)
		return dyn_fail(reply, DYN_REJECTED,
						"transaction was rolled back: one of its statements failed");
	if (dyn_now() >= lease->deadline)
		return dyn_fail(reply, DYN_TIMED_OUT,
						"transaction was rolled back: no time was left to commit");

	pthread_mutex_lock(&lease->client->lock);
	state = server->state;
	pthread_mutex_unlock(&lease->client->lock);
	if (state == DYN_STATE_SUPERSEDED || state == DYN_STATE_DISPUTED)
		return dyn_fail(reply, DYN_UNAVAILABLE,
						"transaction was rolled back: server \"%s\" is %s", server->name,
						dyn_state_name(state));
	return true;
}

static bool
send_commit(DynLease *lease, DynReply *reply)
{
	if (dyn_wire_run(&lease->wire, &(DynCommand){.sql = "COMMIT"}, 1, reply))
		return true;

	/* With these errors, a coordinator says that it lost touch with another server. */
	if (reply->outcome == DYN_REJECTED && !dyn_has_sqlstate(reply->result, "08") &&
		!dyn_has_sqlstate(reply->result, "40003"))
		return false;
	if (reply->outcome == DYN_UNAVAILABLE)
		dyn_lease_suspect(lease);
	return dyn_fail(reply, DYN_UNKNOWN, "transaction may or may not have committed: %s",
					reply->message);
}

/* The commit stands even if this fails, and a read on the primary sees it. */
static int64_t
fetch_timestamp(DynLease *lease)
{
	DynReply reply = {0};
	int64_t timestamp = DYN_LATEST;

	if (dyn_wire_ask(&lease->wire, "SELECT dyntable.generate_timestamp()", &reply))
		timestamp = dyn_result_number(reply.result, 0);
	else
	{
		pthread_mutex_lock(&lease->client->lock);
		dyn_log(lease->client, "could not get a timestamp after a commit: %s",
				reply.message);
		pthread_mutex_unlock(&lease->client->lock);
	}
	dyn_reply_reset(&reply);
	return timestamp;
}

/* The reply keeps the result that it has, unless the commit fails. */
static void
commit(DynLease *lease, int64_t *timestamp, DynReply *reply)
{
	DynReply failure = {0};

	if (may_commit(lease, &failure) && send_commit(lease, &failure))
	{
		if (timestamp != NULL)
			*timestamp = fetch_timestamp(lease);
		return;
	}
	dyn_reply_reset(reply);
	*reply = failure;
	if (timestamp != NULL && reply->outcome == DYN_UNKNOWN)
		*timestamp = DYN_LATEST;
}

DynReply *
DynClientWrite(DynClient *client, const char *sql, int nparams, const char *const *params,
			   int64_t *timestamp, int timeout)
{
	DynReply *reply = dyn_reply_create(client);
	const DynCommand statement = {sql, params, nparams, .is_wanted = true};
	DynLease lease = {.client = client};

	if (reply->outcome == DYN_OK && dyn_check_statement(&statement, reply) &&
		dyn_lease_set_timeout(&lease, timeout, reply) &&
		dyn_begin_on_primary(&lease, "BEGIN", &statement, reply))
	{
		commit(&lease, timestamp, reply);
		dyn_lease_release(&lease);
	}
	return reply;
}

static DynTransaction *
begin_transaction(DynClient *client, int timeout, DynReply *reply)
{
	DynTransaction *transaction = calloc(1, sizeof(DynTransaction));

	if (transaction == NULL)
	{
		dyn_fail_memory(reply);
		return NULL;
	}
	transaction->lease.client = client;
	if (dyn_lease_set_timeout(&transaction->lease, timeout, reply) &&
		dyn_begin_on_primary(&transaction->lease, "BEGIN", NULL, reply))
		return transaction;
	free(transaction);
	return NULL;
}

DynReply *
DynClientBegin(DynClient *client, DynTransaction **transaction, int timeout)
{
	DynReply *reply = dyn_reply_create(transaction != NULL ? client : NULL);

	if (transaction != NULL)
		*transaction =
			reply->outcome == DYN_OK ? begin_transaction(client, timeout, reply) : NULL;
	return reply;
}

static void
run_statement(DynLease *lease, const DynCommand *statement, DynReply *reply)
{
	const DynCommand commands[] = {dyn_lease_timeout_command(lease), *statement};

	/* After an error, the SET would fail and keep ROLLBACK TO from running. */
	int first = PQtransactionStatus(lease->wire.pg) == PQTRANS_INERROR ? 1 : 0;

	if (!dyn_wire_run(&lease->wire, commands + first, 2 - first, reply) &&
		reply->outcome == DYN_UNAVAILABLE)
		dyn_lease_suspect(lease);
}

DynReply *
DynTransactionRun(DynTransaction *transaction, const char *sql, int nparams,
				  const char *const *params, int timeout)
{
	DynReply *reply = dyn_reply_create(transaction);
	const DynCommand statement = {sql, params, nparams, .is_wanted = true};

	if (reply->outcome == DYN_OK && dyn_check_statement(&statement, reply) &&
		dyn_lease_set_timeout(&transaction->lease, timeout, reply) &&
		check_connection(&transaction->lease, reply))
		run_statement(&transaction->lease, &statement, reply);
	else if (transaction != NULL && transaction->lease.wire.pg != NULL)
		transaction->lacks_statement = true;
	return reply;
}

DynReply *
DynTransactionCommit(DynTransaction *transaction, int64_t *timestamp, int timeout)
{
	DynReply *reply = dyn_reply_create(transaction);

	if (transaction == NULL)
		return reply;
	if (reply->outcome == DYN_OK && transaction->lacks_statement)
		dyn_fail(reply, DYN_REJECTED,
				 "transaction was rolled back: one of its statements could not be sent");
	if (reply->outcome == DYN_OK &&
		dyn_lease_set_timeout(&transaction->lease, timeout, reply))
		commit(&transaction->lease, timestamp, reply);
	dyn_lease_release(&transaction->lease);
	free(transaction);
	return reply;
}

void
DynTransactionRollback(DynTransaction *transaction)
{
	if (transaction == NULL)
		return;

	/* The last call's deadline may have passed; the release sets a limit of its own. */
	transaction->lease.deadline = INT64_MAX;
	dyn_lease_release(&transaction->lease);
	free(transaction);
}
