/*
 * log_state.c
 *	  The bytes of the manifest's part on logs, described in docs/format.md.
 */
#include "postgres.h"

#include "src/storage/log_state.h"

void
DynEncodeLogs(const DynLogs *logs, DynBuffer *bytes)
{
	DynPutVarint(bytes, logs->count);
	for (int i = 0; i < logs->count; i++)
	{
		const DynLogState *state = &logs->states[i];

		DynPutVarint(bytes, state->trimmed);
		DynPutVarint(bytes, state->expired);
		DynPutVarint(bytes, state->end.row);
		DynPutVarint(bytes, state->end.weight);
	}

	DynPutVarint(bytes, logs->ntrims);
	for (int i = 0; i < logs->ntrims; i++)
	{
		const DynTrim *trim = &logs->trims[i];

		DynPutVarint(bytes, trim->log);
		DynPutVarint(bytes, trim->count);
		DynPutVarint(bytes, trim->command);
		DynPutVarint(bytes, trim->xid);
		DynPutVarint(bytes, trim->pending_xid);
		DynPutVarint(bytes, trim->timestamp);
	}
}

void
DynDecodeLogs(DynByteReader *reader, DynLogs *logs)
{
	logs->count = DynGetCount(reader);
	logs->states = palloc(logs->count * sizeof(DynLogState));
	for (int i = 0; i < logs->count; i++)
	{
		DynLogState *state = &logs->states[i];

		state->trimmed = DynGetVarint(reader);
		state->expired = DynGetVarint(reader);
		state->end.row = DynGetVarint(reader);
		state->end.weight = DynGetVarint(reader);
	}

	logs->ntrims = DynGetCount(reader);
	logs->trims = palloc(logs->ntrims * sizeof(DynTrim));
	for (int i = 0; i < logs->ntrims; i++)
	{
		DynTrim *trim = &logs->trims[i];

		trim->log = DynGetBelow(reader, logs->count);
		trim->count = DynGetVarint(reader);
		trim->command = (CommandId) DynGetVarint(reader);
		trim->xid = DynGetVarint(reader);
		trim->pending_xid = DynGetVarint(reader);
		trim->timestamp = DynGetVarint(reader);
	}
}
