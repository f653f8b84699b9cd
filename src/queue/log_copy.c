/*
 * log_copy.c
 *	  Reads an ordered table so that a copy of it can have the same row indexes.
 */
#include "postgres.h"

#include "src/queue/log_copy.h"

struct DynLogCopy
{
	DynScan *scan;
	DynLogScan *logs;
	DynLogs starts;
	int log;

	/* Our own rows come last, so that the end of the others is told before them. */
	bool is_at_own_rows;
};

static void
seek(DynLogCopy *copy)
{
	DynLogScanSeek(copy->logs, copy->log, copy->is_at_own_rows ? DYN_FIRST_OWN_ROW : 0,
				   copy->is_at_own_rows ? DYN_ALL_LOG_ROWS : DYN_FIRST_OWN_ROW, false);
}

DynLogCopy *
DynLogCopyBegin(const DynTable *table, Snapshot snapshot, DynTimestamp timestamp)
{
	DynLogCopy *copy = palloc0(sizeof(DynLogCopy));
	DynLogs *starts = &copy->starts;

	copy->scan = DynScanBegin(table, snapshot, timestamp, NULL);
	copy->logs = DynScanLogs(copy->scan, DYN_LOG_WAIT);
	starts->count = DynLogCount(copy->logs->tablet);
	starts->states = palloc(starts->count * sizeof(DynLogState));

	for (copy->log = 0; copy->log < starts->count; copy->log++)
	{
		DynLogState *state = &starts->states[copy->log];

		seek(copy);
		state->end = DynLogReaderPoint(copy->logs->reader);
		state->expired = state->end.row;
		state->trimmed = DynLogReaderMap(copy->logs->reader)->trimmed;
	}
	copy->log = 0;
	seek(copy);
	return copy;
}

void
DynLogCopyEnd(DynLogCopy *copy)
{
	DynScanEnd(copy->scan);
}

const DynLogs *
DynLogCopyStarts(const DynLogCopy *copy)
{
	return &copy->starts;
}

bool
DynLogCopyNext(DynLogCopy *copy, DynLogKey *place, TupleTableSlot *slot)
{
	DynLogScan *logs = copy->logs;
	DynRow row;

	ExecClearTuple(slot);
	while (copy->log < copy->starts.count)
	{
		bool has_end;

		if (DynLogScanNext(logs, &row))
		{
			*place = logs->place.key;
			DynDecodeRow(logs->schema, row, slot->tts_tupleDescriptor->natts,
						 slot->tts_values, slot->tts_isnull);
			ExecStoreVirtualTuple(slot);
			return true;
		}

		has_end = logs->has_place && !copy->is_at_own_rows;
		*place = (DynLogKey){copy->log, DynLogKeyEnd(logs->place.key), 0};
		copy->log += copy->is_at_own_rows;
		copy->is_at_own_rows = !copy->is_at_own_rows;
		seek(copy);
		if (has_end)
			return true;
	}
	return false;
}
