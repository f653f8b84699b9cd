/*
 * reply.c
 *	  What a call hands back.
 */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "src/client/lib/reply.h"

/* Shared by all threads, so never written. */
static DynReply no_memory = {.outcome = DYN_NO_RESOURCES, .message = "out of memory"};

DynReply *
dyn_reply_create(const void *handle)
{
	DynReply *reply = calloc(1, sizeof(DynReply));

	if (reply == NULL)
		return &no_memory;
	if (handle == NULL)
		dyn_fail(reply, DYN_INVALID, "client or transaction must not be null");
	return reply;
}

void
dyn_reply_reset(DynReply *reply)
{
	PQclear(reply->result);
	reply->result = NULL;
	reply->outcome = DYN_OK;
	reply->message[0] = '\0';
}

bool
dyn_fail(DynReply *reply, DynOutcome outcome, const char *format, ...)
{
	char message[DYN_MESSAGE_SIZE];
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	/* libpq ends its messages with a newline. */
	length = strlen(message);
	if (length > 0 && message[length - 1] == '\n')
		message[--length] = '\0';
	memcpy(reply->message, message, length + 1);
	reply->outcome = outcome;
	return false;
}

bool
dyn_fail_memory(DynReply *reply)
{
	return dyn_fail(reply, no_memory.outcome, "%s", no_memory.message);
}

DynOutcome
DynReplyOutcome(const DynReply *reply)
{
	return reply->outcome;
}

const PGresult *
DynReplyResult(const DynReply *reply)
{
	return reply->result;
}

const char *
DynReplyMessage(const DynReply *reply)
{
	return reply->message;
}

void
DynReplyFree(DynReply *reply)
{
	if (reply == NULL || reply == &no_memory)
		return;
	PQclear(reply->result);
	free(reply);
}
