/*
 * retention.c
 *	  Decides which versions a merge keeps. Pure functions.
 */
#include "postgres.h"

#include "src/tablet/retention.h"

/* Do the options ask for one more version, of this age, than readers need? */
static bool
wants_spare(const DynRetention *retention, DynTimestamp timestamp)
{
	const DynHistoryOptions *history = &retention->history;

	return retention->old_count < history->min_versions ||
		   (retention->count < history->max_versions &&
			DynTimestampPlus(timestamp, DynSpareAge(history)) > retention->cutoff);
}

/* An expired row becomes a tombstone, or an older version elsewhere would come back. */
static void
expire_if_due(DynRetention *retention, DynVersion *version)
{
	DynTimestamp moment;

	if (retention->expiry.nrules == 0 || DynTagKind(version->tag) != DYN_VERSION_ROW)
		return;
	moment = DynExpiryOf(&retention->expiry, version);
	if (moment > retention->cutoff)
		return;
	retention->is_reprieved =
		retention->is_patched != NULL && retention->is_patched(retention->arg, version);
	if (retention->is_reprieved)
		return;
	version->tag = DYN_VERSION_TOMBSTONE;
	retention->expired = Max(retention->expired, moment);
	retention->is_finished = true;
}

bool
DynRetain(DynRetention *retention, DynVersion *version, bool is_new_key)
{
	bool is_oldest_anywhere = version->timestamp < retention->major;
	bool is_overwritten_in_transaction;
	bool is_spare;

	if (is_new_key)
	{
		retention->is_shadowed = retention->is_finished = false;
		retention->holds_tombstone = retention->is_reprieved = false;
		retention->last_timestamp = DYN_NO_TIMESTAMP;
		retention->count = retention->old_count = 0;
	}
	is_spare = retention->is_shadowed;
	retention->is_finished |=
		is_spare && (DynTagKind(version->tag) == DYN_VERSION_PATCH ||
					 !wants_spare(retention, version->timestamp));
	if (retention->is_finished || DynTagKind(version->tag) == DYN_VERSION_LOCK)
		return false;

	is_overwritten_in_transaction = version->timestamp == retention->last_timestamp;
	retention->last_timestamp = version->timestamp;
	retention->count += !is_overwritten_in_transaction;

	if (!is_spare)
	{
		/*
		 * Some snapshot may need the version before it, or to follow the row through
		 * it.
		 */
		if (version->xid >= retention->horizon)
			return true;
		retention->forgotten_xid = Max(retention->forgotten_xid, version->xid);
	}
	if (is_overwritten_in_transaction)
		return false;

	version->xid = DYN_NO_XID;
	version->tag &= ~(is_spare ? DYN_TAG_LOCK_MASK | DYN_TAG_FRESH : DYN_TAG_LOCK_MASK);
	if (version->timestamp <= retention->cutoff && !is_spare)
		expire_if_due(retention, version);
	if (is_oldest_anywhere)
		version->sequence = 0;
	if (DynTagKind(version->tag) == DYN_VERSION_PATCH)
		return true;
	retention->is_shadowed = version->timestamp <= retention->cutoff;
	retention->old_count += retention->is_shadowed;

	if (DynTagKind(version->tag) == DYN_VERSION_TOMBSTONE)
	{
		version->value.size = 0;
		retention->holds_tombstone = retention->is_shadowed && is_oldest_anywhere;
		retention->tombstone = *version;
		return !retention->holds_tombstone;
	}

	/* Row estimates count inserts, and this version now stands for one. */
	if (retention->is_shadowed && !is_spare && is_oldest_anywhere)
		version->tag |= DYN_TAG_FRESH;
	return true;
}

const DynVersion *
DynTakeHeldTombstone(DynRetention *retention)
{
	if (!retention->holds_tombstone)
		return NULL;
	retention->holds_tombstone = false;
	return &retention->tombstone;
}

void
DynRecordRetention(const DynRetention *retention, DynManifest *manifest)
{
	manifest->retained_timestamp = Max(manifest->retained_timestamp, retention->cutoff);
	manifest->forgotten_xid = Max(manifest->forgotten_xid, retention->forgotten_xid);
	manifest->expired_timestamp = Max(manifest->expired_timestamp, retention->expired);
}
