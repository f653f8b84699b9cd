/*
 * status.c
 *	  What the client knows of its servers, as rows, so that columns can be added.
 */
#include <inttypes.h>
#include <string.h>

#include "src/client/lib/client.h"
#include "src/client/lib/roles.h"

#define TEXT_OID 25
#define INT8_OID 20
#define COLUMN_COUNT 6

static bool
describe_columns(PGresult *result)
{
	static const struct
	{
		char *name;
		Oid type;
	} columns[COLUMN_COUNT] = {{"server", TEXT_OID},	{"state", TEXT_OID},
							   {"in_flight", INT8_OID}, {"idle", INT8_OID},
							   {"requests", INT8_OID},	{"problem", TEXT_OID}};
	PGresAttDesc attributes[COLUMN_COUNT];

	for (int i = 0; i < COLUMN_COUNT; i++)
		attributes[i] = (PGresAttDesc){.name = columns[i].name,
									   .typid = columns[i].type,
									   .typlen = columns[i].type == INT8_OID ? 8 : -1,
									   .atttypmod = -1};
	return PQsetResultAttrs(result, COLUMN_COUNT, attributes);
}

static bool
set_text(PGresult *result, int row, int column, const char *text)
{
	return PQsetvalue(result, row, column, (char *) text, (int) strlen(text));
}

static bool
set_number(PGresult *result, int row, int column, int64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, number);
	return set_text(result, row, column, text);
}

static bool
add_row(PGresult *result, int row, const DynServer *server)
{
	return set_text(result, row, 0, server->name) &&
		   set_text(result, row, 1, dyn_state_name(server->state)) &&
		   set_number(result, row, 2, server->in_flight) &&
		   set_number(result, row, 3, server->nidle) &&
		   set_number(result, row, 4, server->requests) &&
		   set_text(result, row, 5, server->problem);
}

DynReply *
DynClientStatus(DynClient *client)
{
	DynReply *reply = dyn_reply_create(client);
	bool is_whole;

	if (reply->outcome != DYN_OK)
		return reply;
	reply->result = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
	is_whole = reply->result != NULL && describe_columns(reply->result);

	pthread_mutex_lock(&client->lock);
	for (int i = 0; i < client->nservers && is_whole; i++)
		is_whole = add_row(reply->result, i, client->servers[i]);
	pthread_mutex_unlock(&client->lock);

	if (!is_whole)
	{
		dyn_reply_reset(reply);
		dyn_fail_memory(reply);
	}
	return reply;
}
