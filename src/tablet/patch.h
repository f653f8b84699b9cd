/*
 * patch.h
 *	  Versions that change a part of a row, and folding them into the row.
 *
 * Transactions may patch one row at the same time, so a reader applies the
 * patches that it sees, in timestamp order, to the newest whole version below
 * them. A transaction's patch of a row includes its earlier ones.
 */
#ifndef DYN_PATCH_H
#define DYN_PATCH_H

#include "utils/rel.h"

#include "src/chunk/version.h"

#define DYN_MAX_LOCK_GROUPS 32
#define DYN_ALL_GROUPS PG_UINT32_MAX

/* How a writer locks the groups of a row's columns, a bit for each. */
typedef struct DynGroupLock
{
	uint32 exclusive;
	uint32 shared;
} DynGroupLock;

#define DYN_WHOLE_ROW ((DynGroupLock){DYN_ALL_GROUPS, 0})

/* The value of a patch. That of a lock is empty, or a patch with no body. */
typedef struct DynPatch
{
	DynGroupLock lock;
	uint32 grouping; /* a hash of which columns were in which groups */

	/*
	 * Now and then a patch has a base: the row as of a timestamp below its own,
	 * empty for none. Whoever sees the patch has committed sees all that the base
	 * is made of, and needs no version up to that timestamp.
	 */
	DynTimestamp base_timestamp;
	DynSlice base;

	DynSlice body;
} DynPatch;

/* Patches of one key, in no order. */
typedef struct DynChain
{
	DynBuffer links;
	DynBuffer values;
} DynChain;

/* Applies the bodies of patches to a row's value, which is empty for no row. */
extern void (*dyn_apply_patches_hook)(Relation storage, const DynSlice *bodies, int count,
									  DynBuffer *row);

extern void DynEncodePatch(const DynPatch *patch, DynBuffer *value);
extern DynPatch DynDecodePatch(DynSlice value);

/* False if the patch has no base. */
extern bool DynBaseOfPatch(DynSlice value, DynVersion *base);

extern void DynChainInit(DynChain *chain);
extern void DynChainReset(DynChain *chain);
extern void DynChainAdd(DynChain *chain, const DynVersion *version);
extern int DynChainLength(const DynChain *chain);

/* The version has no key, and lasts until the chain changes. */
extern DynVersion DynChainAt(const DynChain *chain, int index);

/*
 * Applies to "row" the patches that are newer than "below", which may be NULL. Returns
 * the timestamp of the oldest of them.
 */
extern DynTimestamp DynFoldChain(DynChain *chain, Relation storage,
								 const DynVersion *below, DynBuffer *row);

static inline bool
DynGroupLocksConflict(DynGroupLock a, DynGroupLock b)
{
	return (a.exclusive & (b.exclusive | b.shared)) != 0 || (b.exclusive & a.shared) != 0;
}

/* The tag of a version with this value that stands for what a patch leaves. */
static inline uint8
DynFoldedTag(uint8 tag, DynSlice row)
{
	return (tag & ~DYN_TAG_KIND_MASK) |
		   (row.size > 0 ? DYN_VERSION_ROW : DYN_VERSION_TOMBSTONE);
}

#endif /* DYN_PATCH_H */
