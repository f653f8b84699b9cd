/*
 * reply.h
 *	  What a call hands back.
 */
#ifndef DYN_CLIENT_REPLY_H
#define DYN_CLIENT_REPLY_H

#include <stdbool.h>

#include "src/client/lib/dyntable.h"

#define DYN_MESSAGE_SIZE 1024
#define DYN_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* Made before a call does anything, so that reporting its outcome needs no memory. */
struct DynReply
{
	DynOutcome outcome;
	PGresult *result;
	char message[DYN_MESSAGE_SIZE];
};

/*
 * Returns a reply that says DYN_OK, or else one that the call must return untouched:
 * memory ran out, or the handle that the call was given is NULL.
 */
extern DynReply *dyn_reply_create(const void *handle);

/* Forgets the result, and any failure. */
extern void dyn_reply_reset(DynReply *reply);

/* These return false. The arguments may include the reply's present message. */
extern bool dyn_fail(DynReply *reply, DynOutcome outcome, const char *format, ...)
	DYN_PRINTF(3);
extern bool dyn_fail_memory(DynReply *reply);

#endif
