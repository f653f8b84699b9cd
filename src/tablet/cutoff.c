/*
 * cutoff.c
 *	  What a job may remove from a tablet now.
 */
#include "postgres.h"

#include "src/storage/lease.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/snapshot.h"

void
DynStartRetention(const DynTablet *tablet, DynRetention *retention)
{
	const DynTabletOptions *options = &tablet->options;
	DynXid horizon = DynXidHorizon(tablet->storage.rel);
	DynTimestamp closed = DynClosedTimestamp();
	DynTimestamp pinned = DynOldestPinned(options->table_id);

	*retention = (DynRetention){.horizon = horizon, .history = options->history};
	if (options->uncommitted)
		return;
	retention->cutoff = Min(DynTimestampMinus(closed, options->history.min_ttl), pinned);
	DynExpiryInit(&retention->expiry, tablet->storage.manifest, options);
}
