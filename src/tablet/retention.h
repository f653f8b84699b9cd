/*
 * retention.h
 *	  Decides which versions a merge keeps. Pure functions.
 */
#ifndef DYN_RETENTION_H
#define DYN_RETENTION_H

#include "src/chunk/version.h"

typedef struct DynRetention
{
	DynXid horizon;		 /* every snapshot sees the commits below it */
	DynTimestamp cutoff; /* nobody reads below it */

	/* No store outside the merge has, or will get, a version of its keys below this. */
	DynTimestamp major;

	DynXid forgotten_xid; /* the newest id that has been dropped */

	/* Of the current key. */
	bool is_shadowed; /* a newer version serves all who might read the rest */
	DynTimestamp last_timestamp;
} DynRetention;

/*
 * Takes a key's versions newest first. Returns whether to keep this one, and
 * strips from it what no reader needs.
 */
extern bool DynRetain(DynRetention *retention, DynVersion *version, bool is_new_key);

#endif /* DYN_RETENTION_H */
