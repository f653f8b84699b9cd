/*
 * memtable.h
 *	  An ordered map from keys to their versions, in shared or private memory.
 *
 * It serves as dynamic store and as write set. It does no locking, and frees
 * nothing until it is destroyed.
 */
#ifndef DYN_MEMTABLE_H
#define DYN_MEMTABLE_H

#include "src/chunk/version.h"
#include "src/runtime/xid.h"
#include "src/tablet/pool.h"

/* What the versions of one journal record share. */
typedef struct DynCommit
{
	struct DynCommit *previous;
	DynXid xid;
	DynTimestamp timestamp;
	uint64 position;	 /* of the record */
	volatile uint8 fate; /* a DynFate; whoever learns it may set it, without a lock */
} DynCommit;

static inline DynFate
DynCommitFate(DynCommit *commit)
{
	DynFate fate = (DynFate) commit->fate;

	if (fate == DYN_FATE_RUNNING)
	{
		fate = DynXidFate(commit->xid);
		if (fate != DYN_FATE_RUNNING)
			commit->fate = (uint8) fate;
	}
	return fate;
}

typedef struct DynMemVersion
{
	struct DynMemVersion *older;
	union
	{
		DynCommit *commit; /* in a dynamic store */
		CommandId command; /* in a write set */
	} writer;
	uint64 sequence;
	uint32 size;
	uint8 tag;
	bool in_pieces; /* then "value" holds a pointer to the first */
	uint8 value[FLEXIBLE_ARRAY_MEMBER];
} DynMemVersion;

typedef struct DynMemEntry
{
	DynMemVersion *newest; /* may be NULL */
	uint16 key_size;
	uint8 key[FLEXIBLE_ARRAY_MEMBER];
} DynMemEntry;

typedef struct DynMemNode DynMemNode;
typedef struct DynKeyFilter DynKeyFilter;

typedef struct DynMemtable
{
	MemoryContext context; /* NULL if its memory is the shared pool's */
	DynSegment *segments;
	char *free;
	size_t free_size;
	size_t bytes; /* taken from the pool or the context */
	DynMemNode *root;
	DynMemNode
		*growing_leaf;	  /* which the last key ended: ascending keys need no search */
	DynKeyFilter *filter; /* or NULL */
	uint64 versions;
	bool has_patches;
	int64 row_delta; /* inserts less deletes */
} DynMemtable;

/* A place between entries. Adding a key moves it. */
typedef struct DynMemCursor
{
	const DynMemNode *leaf;
	int index;
} DynMemCursor;

/* Calls that take memory return NULL when the pool is empty, and change no answer. */

/* Private, under "parent"; shared if that is NULL. */
extern DynMemtable *DynMemtableCreate(MemoryContext parent);
extern void DynMemtableDestroy(DynMemtable *memtable);
extern void *DynMemtableAllocate(DynMemtable *memtable, size_t size);

/* Prepares for adding these versions, in this order, and no others in between. */
extern void DynMemtableFindLeaves(const DynMemtable *memtable, const DynVersion *versions,
								  int count, DynMemNode **leaves);

/*
 * Adds the key's newest version, whose "writer" the caller must then set. The leaf is
 * from the above, or NULL.
 */
extern DynMemEntry *DynMemtableAdd(DynMemtable *memtable, const DynVersion *version,
								   DynMemNode *leaf);
extern void DynMemtableRemoveNewest(DynMemtable *memtable, DynMemEntry *entry);

/* Gives it a key filter, sized for when it has "max_bytes", if there is memory. */
extern void DynMemtableAddFilter(DynMemtable *memtable, size_t max_bytes);

/* The key's newest version, or NULL. "hash" is DynHashKey(key). */
extern const DynMemVersion *DynMemtableFind(const DynMemtable *memtable, DynSlice key,
											uint64 hash);
extern void DynMemtablePrefetch(const DynMemtable *memtable, uint64 hash);

/* To just before "key". The empty key stands for the end if "backward". */
extern DynMemCursor DynMemtableSeek(const DynMemtable *memtable, DynSlice key,
									bool backward);

/* Steps over an entry and returns it, or NULL at the end. */
extern const DynMemEntry *DynMemtableStep(DynMemCursor *cursor, bool backward);

/* Steps forward over "count" entries, or all that are left, and returns how many. */
extern uint64 DynMemtableSkip(DynMemCursor *cursor, uint64 count);

extern void DynMemVersionAppendValue(const DynMemVersion *version, DynBuffer *buffer);

/* The value in place, or gathered in "scratch". */
extern DynSlice DynMemVersionValue(const DynMemVersion *version, DynBuffer *scratch);

static inline DynSlice
DynMemEntryKey(const DynMemEntry *entry)
{
	return DynMakeSlice(entry->key, entry->key_size);
}

#endif /* DYN_MEMTABLE_H */
