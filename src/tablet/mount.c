/*
 * mount.c
 *	  What shared memory knows of each storage relation. All of it may be evicted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/runtime/survey.h"
#include "src/runtime/wait.h"
#include "src/tablet/cache.h"
#include "src/tablet/mount.h"

typedef struct Directory
{
	int journal_tranche;
	int store_tranche;
	volatile int count;
	int hand; /* where the search for a slot to take over goes on */
	DynMount mounts[FLEXIBLE_ARRAY_MEMBER];
} Directory;

static Directory *directory;
static LWLock *directory_lock;

static Size
directory_size(void)
{
	return add_size(offsetof(Directory, mounts),
					mul_size(dyn_max_mounted_tables, sizeof(DynMount)));
}

static void
directory_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	directory = memory;
	directory_lock = &locks->lock;
	if (is_new)
	{
		memset(directory, 0, directory_size());
		directory->journal_tranche = LWLockNewTrancheId();
		directory->store_tranche = LWLockNewTrancheId();
		for (int i = 0; i < dyn_max_mounted_tables; i++)
		{
			DynMount *mount = &directory->mounts[i];

			LWLockInitialize(&mount->journal_lock, directory->journal_tranche);
			LWLockInitialize(&mount->lock, directory->store_tranche);
			pg_atomic_init_u64(&mount->wants_compaction, 0);
			pg_atomic_init_u64(&mount->overlap_charges, 0);
			pg_atomic_init_u64(&mount->merge_before, 0);
			for (int counter = 0; counter < DYN_COUNTER_COUNT; counter++)
				pg_atomic_init_u64(&mount->counters[counter], 0);
		}
	}
	LWLockRegisterTranche(directory->journal_tranche, "DyntableJournal");
	LWLockRegisterTranche(directory->store_tranche, "DyntableStore");
}

void
DynMountInit(void)
{
	static const DynShmemArea area = {"DyntableMount", directory_size, 1,
									  directory_attach};

	DynRegisterShmem(&area);
}

int
DynMountCount(void)
{
	return directory->count;
}

DynMount *
DynMountAt(int index)
{
	return &directory->mounts[index];
}

size_t
DynMountMemory(const DynMount *mount)
{
	size_t bytes = 0;

	for (int i = 0; i < mount->nstores; i++)
		bytes += mount->stores[i]->memtable->bytes;
	return bytes;
}

/* The caller holds both locks. */
static void
drop_oldest_store(DynMount *mount)
{
	DynMemtableDestroy(mount->stores[0]->memtable);
	memmove(mount->stores, mount->stores + 1, --mount->nstores * sizeof(DynStore *));
	mount->drops++;
}

void
DynMountAdvance(DynMount *mount, DynPosition flushed)
{
	if (flushed <= mount->flushed)
		return;

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	while (mount->nstores > 0 && mount->stores[0]->end <= flushed)
		drop_oldest_store(mount);
	mount->flushed = flushed;
	mount->replayed = Max(mount->replayed, flushed);
	mount->tail = Max(mount->tail, flushed);
	LWLockRelease(&mount->lock);
}

/* Drops all stores, unless the mount is busy. On success both locks are held. */
static bool
try_evict(DynMount *mount)
{
	if (!LWLockConditionalAcquire(&mount->journal_lock, LW_EXCLUSIVE))
		return false;
	if (mount->is_pinned)
	{
		LWLockRelease(&mount->journal_lock);
		return false;
	}

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	while (mount->nstores > 0)
		drop_oldest_store(mount);
	mount->replayed = mount->flushed;
	mount->is_current = false;
	return true;
}

static void
unlock_mount(DynMount *mount)
{
	LWLockRelease(&mount->lock);
	LWLockRelease(&mount->journal_lock);
}

bool
DynEvictLargest(const DynMount *spared)
{
	DynMount *largest = NULL;
	size_t largest_bytes = 0;

	for (int i = 0; i < directory->count; i++)
	{
		DynMount *mount = &directory->mounts[i];

		if (mount == spared || mount->nstores == 0)
			continue;
		LWLockAcquire(&mount->lock, LW_SHARED);
		if (DynMountMemory(mount) > largest_bytes && !mount->is_pinned)
		{
			largest = mount;
			largest_bytes = DynMountMemory(mount);
		}
		LWLockRelease(&mount->lock);
	}

	if (largest == NULL || !try_evict(largest))
		return false;
	unlock_mount(largest);
	return true;
}

/* The caller holds the directory's lock exclusively. */
static bool
try_free_slot(DynMount *mount)
{
	if (!try_evict(mount))
		return false;

	/* The table may live on, and nobody need use it again. */
	if (pg_atomic_read_u64(&mount->wants_compaction) != 0 || mount->compaction_due != 0 ||
		!mount->tail_is_known || mount->tail > mount->flushed)
		DynRequestSurvey(mount->database, GetCurrentTimestamp() + DYN_SURVEY_DELAY);

	mount->database = InvalidOid;
	mount->incarnation++;
	mount->drops++;
	mount->flushed = mount->replayed = mount->tail = 0;
	mount->tail_is_known = false;
	pg_atomic_write_u64(&mount->wants_compaction, 0);
	pg_atomic_write_u64(&mount->overlap_charges, 0);
	pg_atomic_write_u64(&mount->merge_before, 0);
	mount->cells = 0;
	mount->compaction_due = 0;
	mount->retry_after = mount->placed_at = 0;
	mount->last_error[0] = '\0';
	for (int counter = 0; counter < DYN_COUNTER_COUNT; counter++)
		pg_atomic_write_u64(&mount->counters[counter], 0);
	unlock_mount(mount);
	return true;
}

void
DynForgetMounts(Oid database, Oid file)
{
	LWLockAcquire(directory_lock, LW_EXCLUSIVE);
	for (int i = 0; i < directory->count; i++)
	{
		DynMount *mount = &directory->mounts[i];

		if (mount->database == database && (!OidIsValid(file) || mount->file == file))
			(void) try_free_slot(mount);
	}
	LWLockRelease(directory_lock);
}

/* Differs between databases that have had one OID, and changes with ALTER DATABASE. */
static TransactionId
database_version(void)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	TransactionId version;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
	version = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return version;
}

/* A standby runs no hook when a database is dropped. Returns false if a mount is busy. */
static bool
forget_other_versions(TransactionId version)
{
	bool is_done = true;

	LWLockAcquire(directory_lock, LW_EXCLUSIVE);
	for (int i = 0; i < directory->count; i++)
	{
		DynMount *mount = &directory->mounts[i];

		if (mount->database == MyDatabaseId &&
			TransactionIdIsValid(mount->database_version) &&
			mount->database_version != version && !try_free_slot(mount))
			is_done = false;
	}
	LWLockRelease(directory_lock);
	return is_done;
}

void
DynEnterDatabase(void)
{
	TransactionId version;

	if (dyn_cache_salt != 0)
		return;
	version = database_version();
	while (!forget_other_versions(version))
		DynSleep(1, DYN_WAIT_WRITE_STALL);
	dyn_cache_salt = (uint64) version << 32 | MyDatabaseId;
}

/* A free slot; else one without stores; else any that is not busy; else NULL. */
static DynMount *
take_slot(void)
{
	for (int i = 0; i < directory->count; i++)
	{
		if (!OidIsValid(directory->mounts[i].database))
			return &directory->mounts[i];
	}
	if (directory->count < dyn_max_mounted_tables)
		return &directory->mounts[directory->count++];

	for (int tried = 0; tried < 2 * directory->count; tried++)
	{
		DynMount *mount = &directory->mounts[directory->hand];

		directory->hand = (directory->hand + 1) % directory->count;
		if ((tried >= directory->count || mount->nstores == 0) && try_free_slot(mount))
			return mount;
	}
	return NULL;
}

static DynMount *
find_mount(const DynStorage *storage)
{
	for (int i = 0; i < directory->count; i++)
	{
		DynMount *mount = &directory->mounts[i];

		if (mount->database == MyDatabaseId &&
			mount->file == DynRelFileNumber(storage->rel) &&
			mount->storage_id == storage->id)
			return mount;
	}
	return NULL;
}

bool
DynIsMountedInFull(const DynStorage *storage)
{
	const DynMount *mount;
	bool is_current;

	LWLockAcquire(directory_lock, LW_SHARED);
	mount = find_mount(storage);
	is_current = mount != NULL && mount->is_current;
	LWLockRelease(directory_lock);
	return is_current;
}

static DynMount *
find_or_make_mount(const DynStorage *storage)
{
	DynMount *mount = find_mount(storage);

	if (mount != NULL)
		return mount;
	mount = take_slot();
	if (mount != NULL)
	{
		mount->database = MyDatabaseId;
		mount->file = DynRelFileNumber(storage->rel);
		mount->storage_id = storage->id;
		mount->relid = RelationGetRelid(storage->rel);
	}
	return mount;
}

DynMountRef
DynAttachMount(const DynStorage *storage)
{
	TransactionId version =
		RecoveryInProgress() ? database_version() : InvalidTransactionId;

	for (;;)
	{
		DynMountRef ref = {0};

		LWLockAcquire(directory_lock, LW_EXCLUSIVE);
		ref.mount = find_or_make_mount(storage);
		if (ref.mount != NULL)
		{
			ref.incarnation = ref.mount->incarnation;
			ref.mount->database_version = version;
		}
		LWLockRelease(directory_lock);

		if (ref.mount != NULL)
			return ref;
		DynSleep(1, DYN_WAIT_WRITE_STALL);
	}
}

static void
request_cells(DynMountRef ref, uint64 cells)
{
	if (!DynMountRefIsValid(ref))
		return;
	(void) pg_atomic_fetch_or_u64(&ref.mount->wants_compaction, cells & ref.mount->cells);
	DynWakeLauncher();
}

void
DynRequestCompaction(DynMountRef ref)
{
	request_cells(ref, PG_UINT64_MAX);
}

void
DynRequestCellCompaction(DynMountRef ref, int cell)
{
	request_cells(ref, DynCellBit(cell));
}

void
DynScheduleCompaction(DynMountRef ref, TimestampTz due)
{
	DynMount *mount = ref.mount;

	if (mount == NULL || due == DT_NOEND)
		return;
	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	if (DynMountRefIsValid(ref) &&
		(mount->compaction_due == 0 || due < mount->compaction_due))
		mount->compaction_due = due;
	LWLockRelease(&mount->lock);
}

static bool
is_due(const DynMount *mount, TimestampTz now)
{
	return mount->compaction_due != 0 && mount->compaction_due <= now;
}

uint64
DynCellsToCompact(DynMount *mount, TimestampTz now)
{
	return pg_atomic_read_u64(&mount->wants_compaction) |
		   (is_due(mount, now) ? mount->cells : 0);
}

void
DynTakeCompactionRequest(DynMountRef ref, int cell)
{
	DynMount *mount = ref.mount;

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	if (DynMountRefIsValid(ref))
	{
		/* Each cell then says again when it is next due. */
		if (is_due(mount, GetCurrentTimestamp()))
		{
			mount->compaction_due = 0;
			DynRequestCompaction(ref);
		}
		(void) pg_atomic_fetch_and_u64(&mount->wants_compaction, ~DynCellBit(cell));
	}
	LWLockRelease(&mount->lock);
}
