/*
 * view.h
 *	  Which versions a reader sees.
 */
#ifndef DYN_VIEW_H
#define DYN_VIEW_H

#include "utils/snapshot.h"

#include "src/tablet/expiry.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/tablet.h"

/* PostgreSQL 17 dropped its name for this SQLSTATE. */
#define ERRCODE_TOO_OLD MAKE_SQLSTATE('7', '2', '0', '0', '0')

/* Either an MVCC snapshot or a timestamp. */
typedef struct DynView
{
	Relation rel;
	DynTimestamp timestamp;
	DynTimestamp since; /* if set, only later commits count, and only for their keys */
	Snapshot snapshot;
	DynXid xmin;
	DynXid xmax;
	bool is_serializable;
	bool skips_stores; /* all that it sees is known to be in chunks */

	DynExpiry expiry;
	DynTimestamp expiry_time; /* rows that expire at or before it are not there */
} DynView;

/* Whose a version is. */
typedef enum DynAuthor
{
	DYN_AUTHOR_COMMITTED,
	DYN_AUTHOR_SELF,
	DYN_AUTHOR_RUNNING,
	DYN_AUTHOR_ABORTED,
	DYN_AUTHOR_UNKNOWN /* load the latest manifest and start again */
} DynAuthor;

/* A version in any kind of store. Our own have the timestamp DYN_MAX_TIMESTAMP. */
typedef struct DynCandidate
{
	DynVersion version; /* without the value, if "in_memory" is set */
	DynAuthor author;
	CommandId command;	/* if it is our own */
	DynXid pending_xid; /* if it is in a pending chunk */
	bool is_alone;		/* its store holds no other transaction's versions */
	const DynMemVersion *in_memory;
} DynCandidate;

/* For a timestamp, waits until its answer is final, and pins it. */
extern void DynViewInit(DynView *view, Relation rel, Snapshot snapshot,
						DynTimestamp timestamp);

/*
 * Returns "wanted" or, for DYN_NO_TIMESTAMP, the latest timestamp at which the chunks
 * alone are complete. Raises an error if they are not.
 */
extern DynTimestamp DynChunkOnlyTimestamp(DynTablet *tablet, DynTimestamp wanted);

/* Makes the view hide the tablet's expired rows. Allocates. */
extern void DynViewInitExpiry(DynView *view, const DynTablet *tablet);

/* For the whole row, with its key, that wins among the versions that the view sees. */
static inline bool
DynViewHidesRow(const DynView *view, const DynVersion *row)
{
	return view->expiry.nrules > 0 &&
		   DynExpiryOf(&view->expiry, row) <= view->expiry_time;
}

/* Raises an error if the loaded manifest lacks versions that the view needs. */
extern void DynViewCheckRetention(const DynView *view, const DynStorage *storage);

/* Never true of a lock. Reports to SERIALIZABLE a write that the view misses. */
extern bool DynViewSees(const DynView *view, const DynCandidate *candidate);

/* Can a reader leave the chunk unread? */
extern bool DynViewSkipsChunk(const DynView *view, const DynChunk *chunk);

extern DynAuthor DynChunkAuthor(DynTablet *tablet, const DynChunk *chunk);

extern void DynCandidateInChunk(DynCandidate *candidate, const DynRunCursor *cursor,
								DynAuthor author);

/* "flushed" is the loaded manifest's position; versions before it count as aborted. */
extern void DynCandidateInMemory(DynCandidate *candidate, DynSlice key,
								 const DynMemVersion *version, bool is_own,
								 DynPosition flushed);

extern void DynCandidateAppendValue(const DynCandidate *candidate, DynBuffer *buffer);

/* The value in place, or gathered in "scratch". */
static inline DynSlice
DynCandidateValue(const DynCandidate *candidate, DynBuffer *scratch)
{
	return candidate->in_memory != NULL
			   ? DynMemVersionValue(candidate->in_memory, scratch)
			   : candidate->version.value;
}

#endif /* DYN_VIEW_H */
