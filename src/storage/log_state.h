/*
 * log_state.h
 *	  What the manifest holds for the tablets of an ordered table, called logs here.
 */
#ifndef DYN_LOG_STATE_H
#define DYN_LOG_STATE_H

#include "src/runtime/types.h"

#define DYN_MAX_LOGS 10000

/* A place between rows: how many come before it, and their weight. */
typedef struct DynLogPoint
{
	uint64 row;
	uint64 weight;
} DynLogPoint;

typedef struct DynLogState
{
	uint64 trimmed;	 /* nobody can read the rows before it, ... */
	uint64 expired;	 /* ... nor before this */
	DynLogPoint end; /* of the placed chunks */
} DynLogState;

/* A trim that some reader may not see. Its last four fields are as a bulk chunk's. */
typedef struct DynTrim
{
	int log;
	uint64 count;
	CommandId command;
	DynXid xid;
	DynXid pending_xid;
	DynTimestamp timestamp;
} DynTrim;

typedef struct DynLogs
{
	int count; /* 0 in a sorted table, and in an ordered one that was never written */
	DynLogState *states;
	int ntrims;
	DynTrim *trims; /* oldest first */
} DynLogs;

static inline uint64
DynFirstKeptRow(const DynLogState *state)
{
	return Max(state->trimmed, state->expired);
}

extern void DynEncodeLogs(const DynLogs *logs, DynBuffer *bytes);
extern void DynDecodeLogs(DynByteReader *reader, DynLogs *logs);

#endif /* DYN_LOG_STATE_H */
