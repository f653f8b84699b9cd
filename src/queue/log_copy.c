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
	DynLogPoint end; /* of its committed rows, which our own follow */
};

static void
seek(DynLogCopy *copy)
{
	DynLogScanSeek(copy->logs, copy->log, 0, DYN_ALL_LOG_ROWS, false);
	copy->end = DynLogReaderMap(copy->logs->reader)->end;
}

/* Our own rows may come from an earlier rewrite, and must then keep their places too. */
static DynLogKey
last_place(const DynLogCopy *copy)
{
	DynLogKey place = copy->logs->place.key;

	if (place.start.row >= DYN_FIRST_OWN_ROW)
		place.start = DynPlaceOwnPoint(place.start, copy->end);
	return place;
}

static void
keep_stored_timestamp(const DynSchema *schema, DynRow row, TupleTableSlot *slot)
{
	int column = schema->log_columns[DYN_LOG_TIMESTAMP] - 1;
	DynTimestamp stored;

	if (column < 0 || !slot->tts_isnull[column])
		return;
	stored = DynLogTimestamp(schema, row.value, DYN_MAX_TIMESTAMP);
	slot->tts_values[column] = Int64GetDatum((int64) stored);
	slot->tts_isnull[column] = stored == DYN_MAX_TIMESTAMP;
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
			*place = last_place(copy);
			DynDecodeRow(logs->schema, row, slot->tts_tupleDescriptor->natts,
						 slot->tts_values, slot->tts_isnull);
			keep_stored_timestamp(logs->schema, row, slot);
			ExecStoreVirtualTuple(slot);
			return true;
		}

		has_end = logs->has_place;
		*place = (DynLogKey){copy->log, DynLogKeyEnd(last_place(copy)), 0};
		if (++copy->log < copy->starts.count)
			seek(copy);
		if (has_end)
			return true;
	}
	return false;
}
