/*
 * mount.h
 *	  What shared memory knows of each storage relation. All of it may be evicted.
 *
 * Lock order: the directory of mounts, journal_lock, the manifest lock or "lock".
 */
#ifndef DYN_MOUNT_H
#define DYN_MOUNT_H

#include "storage/lwlock.h"

#include "src/tablet/store.h"

#define DYN_MAX_STORES 8
#define DYN_ERROR_SIZE 200

typedef enum DynCounter
{
	DYN_COUNT_LOOKUPS,
	DYN_COUNT_ROWS_READ,
	DYN_COUNT_BLOCKS_READ,
	DYN_COUNT_BLOCKS_CACHED,
	DYN_COUNT_ROWS_WRITTEN,
	DYN_COUNT_BYTES_WRITTEN,
	DYN_COUNT_FLUSHES,
	DYN_COUNT_FLUSHED_BYTES,
	DYN_COUNT_COMPACTIONS,
	DYN_COUNT_COMPACTED_BYTES,
	DYN_COUNT_STALLS,
	DYN_COUNT_STALL_MICROSECONDS,
	DYN_COUNTER_COUNT
} DynCounter;

typedef struct DynMount
{
	/* Serializes appending, replaying, and adding or dropping stores. */
	LWLock journal_lock;

	/* Guards the stores' contents. Fields below change under both locks. */
	LWLock lock;

	/* These also need the directory's lock. The database is 0 in a free slot. */
	Oid database;
	Oid file;
	uint64 storage_id;
	uint64 incarnation;

	/* Under the directory's lock alone. Valid if last attached during recovery. */
	TransactionId database_version;

	/* The stores, oldest first, hold the records that start in [flushed, replayed). */
	DynPosition flushed;
	DynPosition replayed;
	int nstores;
	DynStore *stores[DYN_MAX_STORES];
	uint64 drops;	 /* of stores, ever */
	bool is_current; /* they hold every record that may commit; never on a standby */

	/* Under journal_lock alone. */
	bool tail_is_known;
	DynPosition tail;

	/* A flush is reading the oldest store without a lock. Set under journal_lock. */
	volatile bool is_pinned;

	/* Hints for the workers, and statistics; under no lock. */
	Oid relid;
	int64 flush_period;
	int flush_cell;					   /* whose lane flushes it */
	pg_atomic_uint64 wants_compaction; /* a set of cells */
	pg_atomic_uint64 overlap_charges;  /* see DynChargeForOverlap */
	pg_atomic_uint64 merge_before;	   /* readers want the runs with lower ids merged */
	TimestampTz retry_after;
	TimestampTz placed_at; /* when a user last resharded it or moved a shard */
	pg_atomic_uint64 counters[DYN_COUNTER_COUNT];

	/*
	 * The cells that have its shards, as of a manifest's shard_serial. Set under
	 * "lock".
	 */
	uint64 cells;
	uint64 shard_serial;

	/* When to look for a compaction unasked, or 0 for never. Changes under "lock". */
	TimestampTz compaction_due;

	/* A worker's; under "lock". */
	char last_error[DYN_ERROR_SIZE];
	TimestampTz last_error_time;
} DynMount;

/* Stays safe to use after the slot has been given to another relation. */
typedef struct DynMountRef
{
	DynMount *mount;
	uint64 incarnation;
} DynMountRef;

extern void DynMountInit(void);

/*
 * A database can have the OID, file numbers and storage ids of one that was dropped.
 * A backend calls this before it uses a mount or the cache, to shed what that one left.
 */
extern void DynEnterDatabase(void);

/* Finds the relation's mount, or makes it, taking over an idle slot if need be. */
extern DynMountRef DynAttachMount(const DynStorage *storage);

/* Has it a mount that has replayed its journal? */
extern bool DynIsMountedInFull(const DynStorage *storage);

/* Slots for a sweep over all mounts: those below the count have been used. */
extern int DynMountCount(void);
extern DynMount *DynMountAt(int index);

/* The caller holds either lock. */
extern size_t DynMountMemory(const DynMount *mount);

/* Drops the stores that lie before "flushed". The caller holds journal_lock. */
extern void DynMountAdvance(DynMount *mount, DynPosition flushed);

/* Frees the stores of the mount, other than this one, that has the most. */
extern bool DynEvictLargest(const DynMount *spared);

/* Frees the slots of a database's file, or of all its files if that is InvalidOid. */
extern void DynForgetMounts(Oid database, Oid file);

static inline bool
DynMountRefIsValid(DynMountRef ref)
{
	return ref.mount != NULL && ref.mount->incarnation == ref.incarnation;
}

static inline void
DynCount(DynMountRef ref, DynCounter counter, uint64 amount)
{
	if (amount > 0 && DynMountRefIsValid(ref))
		(void) pg_atomic_fetch_add_u64(&ref.mount->counters[counter], (int64) amount);
}

/* Asks the workers to settle pending chunks and to see whether runs need merging. */
extern void DynRequestCompaction(DynMountRef ref);
extern void DynRequestCellCompaction(DynMountRef ref, int cell);

/* The same for later; the earliest time wins. */
extern void DynScheduleCompaction(DynMountRef ref, TimestampTz due);

/* The set of cells that have been asked, or whose time has come. */
extern uint64 DynCellsToCompact(DynMount *mount, TimestampTz now);

/* Takes the cell out of that set. */
extern void DynTakeCompactionRequest(DynMountRef ref, int cell);

static inline uint64
DynCellBit(int cell)
{
	return UINT64CONST(1) << cell;
}

#endif /* DYN_MOUNT_H */
