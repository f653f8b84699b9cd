/*
 * search.h
 *	  Finds the versions of one key in all of a tablet's stores.
 */
#ifndef DYN_SEARCH_H
#define DYN_SEARCH_H

#include "src/tablet/patch.h"
#include "src/tablet/view.h"

/* How far a search looks. Each includes the write set, and those below it here. */
typedef enum DynReach
{
	DYN_REACH_ALL,	  /* the dynamic stores too */
	DYN_REACH_CHUNKS, /* all chunks */
	DYN_REACH_PENDING /* pending chunks */
} DynReach;

/* The first member of a struct that keeps the visitor's findings. */
typedef struct DynVisitor
{
	/* Forgets all findings: called first, and whenever the search starts again. */
	void (*reset)(struct DynVisitor *self);

	bool (*wants_chunk)(struct DynVisitor *self, const DynChunk *chunk);

	/*
	 * Gets each store's versions, newest first, until it returns false. Stores
	 * come in no order. It may run under a store's lock, and must copy what it keeps.
	 */
	bool (*visit)(struct DynVisitor *self, const DynCandidate *candidate);

	DynReach reach;

	/* Where it keeps a row. If there is none, the values of rows mean nothing. */
	struct DynNewest *newest;
} DynVisitor;

typedef struct DynSearch
{
	DynTablet *tablet;
	DynReadStats *stats;
	DynRunCursor cursor;
	DynBuffer scratch;

	/* The caller may set it. Its conditions are empty, and patched rows ignore it. */
	const DynScope *scope;
	bool is_narrowed; /* this attempt has read a row with the scope's columns alone */
} DynSearch;

/* The newest of the versions offered to it, with a copy of its value. */
typedef struct DynNewest
{
	bool found;
	DynCandidate candidate;
	DynBuffer value;

	/* The patches that were gathered, and the newest of them without its value. */
	DynChain patches;
	DynCandidate top;
	DynBuffer scratch;

	DynTimestamp inserted_at; /* of the patch that found no row and made it, if any */
	DynTimestamp expired_at;  /* if it is a tombstone only because the row has expired */
} DynNewest;

extern void DynSearchInit(DynSearch *search, DynTablet *tablet, DynReadStats *stats);

/* "hash" is DynHashKey(key). */
extern void DynSearchKey(DynSearch *search, DynSlice key, uint64 hash,
						 DynVisitor *visitor);

/* The newest version that the view sees, folded; it may be a tombstone. */
extern void DynSearchView(DynSearch *search, const DynView *view, DynSlice key,
						  uint64 hash, DynNewest *newest);

/* The same at a closed timestamp, with no regard to expiry. False if it is too old. */
extern bool DynTrySearchAt(DynSearch *search, DynTimestamp timestamp, DynSlice key,
						   uint64 hash, DynNewest *newest);

extern void DynNewestInit(DynNewest *newest);
extern void DynNewestReset(DynNewest *newest);

/* Treats a patch as any other version. */
extern void DynOfferNewest(DynNewest *newest, const DynCandidate *candidate);

/*
 * Keeps patches apart, for DynFoldNewest. Returns whether older versions of the
 * same store may matter.
 */
extern bool DynGatherNewest(DynNewest *newest, const DynCandidate *candidate);

/* Makes the newest version a whole one. Returns whether there was a patch to apply. */
extern bool DynFoldNewest(DynNewest *newest, Relation storage);

/* If what was found under the key is an expired row, makes it a tombstone and says so. */
extern bool DynExpireNewest(DynNewest *newest, const DynView *view, DynSlice key);

/* Could the chunk hold a version newer than the one found? */
extern bool DynChunkMayBeNewer(const DynChunk *chunk, const DynNewest *newest);

static inline DynReach
DynReachOfView(const DynView *view)
{
	return view->skips_stores ? DYN_REACH_CHUNKS : DYN_REACH_ALL;
}

static inline bool
DynNewestIsRow(const DynNewest *newest)
{
	return newest->found && DynTagKind(newest->candidate.version.tag) == DYN_VERSION_ROW;
}

#endif /* DYN_SEARCH_H */
