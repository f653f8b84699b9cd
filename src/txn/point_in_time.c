/*
 * point_in_time.c
 *	  Turns what a user says about time into a timestamp for one table.
 */
#include "postgres.h"

#include "src/runtime/clock.h"
#include "src/runtime/settings.h"
#include "src/runtime/time_text.h"
#include "src/tablet/snapshot.h"
#include "src/tablet/view.h"
#include "src/txn/point_in_time.h"

void
DynRejectSnapshotName(const DynTable *table, const char *name)
{
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("dynamic table \"%s\" has no snapshot \"%s\"",
						   RelationGetRelationName(table->rel), name),
					errhint("The view dyntable.snapshots lists the snapshots.")));
}

DynTimestamp
DynResolvePointInTime(const DynTable *table, const char *text)
{
	DynTimestamp timestamp;

	if (DynIsSnapshotName(text))
	{
		timestamp = DynFindSnapshot(RelationGetRelid(table->rel), text);
		if (timestamp == DYN_NO_TIMESTAMP)
			DynRejectSnapshotName(table, text);
	}
	else if (!DynParseTimestamp(text, &timestamp))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("invalid point in time \"%s\"", text),
						errhint(DYN_POINT_IN_TIME_HINT)));
	return timestamp;
}

DynTimestamp
DynSessionTimestamp(const DynTable *table)
{
	DynTablet *tablet;

	if (dyn_read_timestamp[0] != '\0')
		return DynResolvePointInTime(table, dyn_read_timestamp);
	if (dyn_enable_dynamic_store_read)
		return DYN_NO_TIMESTAMP;

	/* Asked twice, so that no compaction starts between the choice and the pin. */
	tablet = DynTabletOpen(table->storage, &table->options);
	DynClockPinRead(DynChunkOnlyTimestamp(tablet, DYN_NO_TIMESTAMP));
	return DynChunkOnlyTimestamp(tablet, DYN_NO_TIMESTAMP);
}
