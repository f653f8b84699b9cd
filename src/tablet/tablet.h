/*
 * tablet.h
 *	  A backend's handle on all the stores of one storage relation.
 */
#ifndef DYN_TABLET_H
#define DYN_TABLET_H

#include "src/tablet/mount.h"
#include "src/tablet/options.h"

typedef struct DynTablet
{
	Oid relid; /* the hash key */
	Oid file;
	bool is_stale; /* invalidated since it was last opened */

	/* Its serial also rises when either private memtable below is destroyed. */
	DynStorage storage;
	DynTabletOptions options;
	uint64 options_transaction; /* to which they belong */
	DynMountRef ref;

	/* Stands in for the shared stores when there is no memory for them. */
	DynStore *private_store;

	/* This transaction's writes that are not in chunks; they belong to src/txn. */
	DynMemtable *own_writes;

	/* Where load.c counts for each shard; made on first use. */
	struct DynLoadMap *loads;
} DynTablet;

extern void DynTabletInit(void);

/*
 * The handle lasts until the transaction ends, and can be used while the
 * relation is open. NULL for "options" keeps those that it has been given in it.
 */
extern DynTablet *DynTabletOpen(Relation rel, const DynTabletOptions *options);

/* The handle alone, without reading the relation, which may be damaged. */
extern DynTablet *DynTabletHandle(Oid relid);

/* Frees the handles of relations that may be gone, and large private stores. */
extern void DynTabletEndTransaction(void);

/* Returns the tablet's mount with its journal_lock held. */
extern DynMount *DynLockJournal(DynTablet *tablet);

/* Makes sure that tablet->ref is valid, for the moment. */
extern void DynTabletAttach(DynTablet *tablet);

/* For a shard of the loaded manifest. Always below dyntable.cells. */
extern int DynCellOfShard(const DynTablet *tablet, int index);

/* Follows any new chunk. A worker works out when its garbage will be due. */
extern void DynRequestCompactionIfDue(const DynTablet *tablet);

/* The one that goes on from the loaded manifest; it may be new and empty. */
extern DynStore *DynGetPrivateStore(DynTablet *tablet);
extern void DynDropPrivateStore(DynTablet *tablet);

#endif /* DYN_TABLET_H */
