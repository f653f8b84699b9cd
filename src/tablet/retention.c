/*
 * retention.c
 *	  Decides which versions a merge keeps. Pure functions.
 */
#include "postgres.h"

#include "src/tablet/retention.h"

bool
DynRetain(DynRetention *retention, DynVersion *version, bool is_new_key)
{
	bool is_oldest_anywhere = version->timestamp < retention->major;
	bool is_overwritten_in_transaction;

	if (is_new_key)
	{
		retention->is_shadowed = false;
		retention->last_timestamp = DYN_NO_TIMESTAMP;
	}
	if (retention->is_shadowed || DynTagKind(version->tag) == DYN_VERSION_LOCK)
		return false;

	is_overwritten_in_transaction = version->timestamp == retention->last_timestamp;
	retention->last_timestamp = version->timestamp;

	/* Some snapshot may need the version before it, or to follow the row through it. */
	if (version->xid >= retention->horizon)
		return true;

	retention->forgotten_xid = Max(retention->forgotten_xid, version->xid);
	if (is_overwritten_in_transaction)
		return false;

	version->xid = DYN_NO_XID;
	version->tag &= ~DYN_TAG_LOCK_MASK;
	if (is_oldest_anywhere)
		version->sequence = 0;
	retention->is_shadowed = version->timestamp <= retention->cutoff;

	if (DynTagKind(version->tag) == DYN_VERSION_TOMBSTONE)
	{
		version->value.size = 0;
		return !(retention->is_shadowed && is_oldest_anywhere);
	}

	/* Row estimates count inserts, and this version now stands for one. */
	if (retention->is_shadowed && is_oldest_anywhere)
		version->tag |= DYN_TAG_FRESH;
	return true;
}
