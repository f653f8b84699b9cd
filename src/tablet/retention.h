/*
 * retention.h
 *	  Decides which versions a merge keeps. Pure functions.
 */
#ifndef DYN_RETENTION_H
#define DYN_RETENTION_H

#include "src/tablet/expiry.h"

typedef struct DynRetention
{
	DynXid horizon; /* every snapshot sees the commits below it */
	DynTimestamp
		cutoff; /* nobody reads below it, nor lets rows expire by an earlier time */

	/* No store outside the merge has, or will get, a version of its keys below this. */
	DynTimestamp major;

	DynHistoryOptions history;
	DynExpiry expiry;

	/*
	 * Set if the tablet has patches: a row that lies under one must not expire by
	 * itself.
	 */
	bool (*is_patched)(void *arg, const DynVersion *row);
	void *arg;

	DynXid forgotten_xid; /* the newest id that has been dropped */
	DynTimestamp expired; /* the latest expiry of a row that has been dropped */

	/* Of the current key. */
	bool is_shadowed;  /* a newer version serves all who might read the rest */
	bool is_finished;  /* and the options ask for no more of them */
	bool is_reprieved; /* its row has been kept for a patch */
	DynTimestamp last_timestamp;
	int count;	   /* of versions kept */
	int old_count; /* of those at or below the cutoff */

	/* A tombstone that is needed only if an older row is kept. */
	bool holds_tombstone;
	DynVersion tombstone;
} DynRetention;

/*
 * Takes a key's versions newest first. Returns whether to keep this one, and
 * strips from it what no reader needs.
 */
extern bool DynRetain(DynRetention *retention, DynVersion *version, bool is_new_key);

/* Follows a true result: a tombstone that must be kept before that version, or NULL. */
extern const DynVersion *DynTakeHeldTombstone(DynRetention *retention);

/* In the edit that lists what was kept: says which reads must fail from now on. */
extern void DynRecordRetention(const DynRetention *retention, DynManifest *manifest);

/* Do the options keep versions that no reader needs? */
static inline bool
DynKeepsSpareVersions(const DynHistoryOptions *history)
{
	return history->min_versions > 1 || history->max_versions > 1;
}

/* How far below the cutoff max_data_ttl reaches. */
static inline int64
DynSpareAge(const DynHistoryOptions *history)
{
	return Max(history->max_ttl - history->min_ttl, 0);
}

#endif /* DYN_RETENTION_H */
