/*
 * write_set.h
 *	  What the current transaction has written and locked, table by table.
 */
#ifndef DYN_WRITE_SET_H
#define DYN_WRITE_SET_H

#include "nodes/pg_list.h"

#include "src/tablet/tablet.h"

/* Its versions are tablet->own_writes. It lasts until the transaction ends. */
typedef struct DynWriteSet
{
	DynTablet *tablet;
	DynBuffer undo;	   /* the entry of each version added in a subtransaction */
	uint64 writes;	   /* versions in memory that are not locks */
	bool has_chunks;   /* some have gone to pending chunks */
	int history_level; /* the subtransaction level that discarded history, or 0 */

	/* It has taken a key whose earlier row the transaction's snapshot may still see. */
	bool hides_old_rows;

	/* Of an ordered table. */
	bool is_log;
	bool has_trims;
	bool has_placed_rows; /* copies of rows that have had an index */
	int last_log;		  /* that was appended to, or -1 if not known, ... */
	DynLogPoint log_end;  /* ... and where its rows in memory end */
} DynWriteSet;

/* An open subtransaction that has written, together with its released children. */
typedef struct DynLevel
{
	int nesting;
	TransactionId xid; /* shares the fate of the level */
	uint64 first_sequence;
	uint32 first_lock;
} DynLevel;

extern DynWriteSet *DynGetWriteSet(DynTablet *tablet);
extern DynWriteSet *DynFindWriteSet(Oid storage); /* NULL if there is none */
extern const List *DynWriteSets(void);

/* Must come before the current subtransaction takes a row lock or adds a version. */
extern void DynEnterLevel(void);
extern int DynGetLevels(const DynLevel **levels);

extern void DynAddVersion(DynWriteSet *set, DynSlice key, DynSlice value, uint8 tag,
						  CommandId command);

/* Of all write sets together. */
extern size_t DynWriteSetBytes(void);

/* Has this transaction written anything that parallel workers cannot see? */
extern bool DynHasPrivateWrites(void);

/* Forgets the versions in memory. */
extern void DynEmptyWriteSet(DynWriteSet *set);

/* For when every lock is recorded in a pending chunk. */
extern void DynReleaseAllLocks(void);

/* Has the workers look at a tablet's pending chunks once this transaction has ended. */
extern void DynSettleAfterTransaction(DynMountRef ref);

/* From now on, nothing more may be written. */
extern void DynSealWriteSets(void);

extern void DynWriteSetsEndSubtransaction(bool commit);
extern void DynWriteSetsEndTransaction(bool is_prepare);

#endif /* DYN_WRITE_SET_H */
