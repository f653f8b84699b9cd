/*
 * tablet.c
 *	  A backend's handle on all the stores of one storage relation.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/load.h"
#include "src/tablet/policy.h"
#include "src/tablet/tablet.h"

/* What private stores may take between transactions, which spares replaying them. */
#define MAX_IDLE_PRIVATE_BYTES ((size_t) 16 * 1024 * 1024)

static HTAB *tablets;
static uint64 transaction_count;
static bool has_stale_tablets;
static bool has_used_private_store;

static void
invalidate_tablet(Datum arg, Oid relid)
{
	HASH_SEQ_STATUS sweep;
	DynTablet *tablet;

	if (tablets == NULL)
		return;

	if (OidIsValid(relid))
	{
		tablet = hash_search(tablets, &relid, HASH_FIND, NULL);
		if (tablet != NULL)
			has_stale_tablets = tablet->is_stale = true;
		return;
	}
	hash_seq_init(&sweep, tablets);
	while ((tablet = hash_seq_search(&sweep)) != NULL)
		has_stale_tablets = tablet->is_stale = true;
}

void
DynTabletInit(void)
{
	CacheRegisterRelcacheCallback(invalidate_tablet, (Datum) 0);
}

void
DynDropPrivateStore(DynTablet *tablet)
{
	if (tablet->private_store == NULL)
		return;
	DynMemtableDestroy(tablet->private_store->memtable);
	tablet->private_store = NULL;
	tablet->storage.serial++;
}

DynStore *
DynGetPrivateStore(DynTablet *tablet)
{
	DynPosition flushed = tablet->storage.manifest->flushed;

	if (tablet->private_store != NULL && tablet->private_store->start != flushed)
		DynDropPrivateStore(tablet);
	if (tablet->private_store == NULL)
		tablet->private_store = DynStoreCreate(TopMemoryContext, flushed);
	has_used_private_store = true;
	return tablet->private_store;
}

static void
forget_file(DynTablet *tablet)
{
	DynDropPrivateStore(tablet);
	DynStorageForget(&tablet->storage);
	DynForgetLoadMap(tablet);
	tablet->ref.mount = NULL;
}

DynTablet *
DynTabletHandle(Oid relid)
{
	DynTablet *tablet;
	bool found;

	if (tablets == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(DynTablet)};

		tablets = hash_create("dyntable tablets", 64, &control, HASH_ELEM | HASH_BLOBS);
	}

	tablet = hash_search(tablets, &relid, HASH_ENTER, &found);
	if (!found)
		*tablet = (DynTablet){.relid = relid};
	return tablet;
}

DynTablet *
DynTabletOpen(Relation rel, const DynTabletOptions *options)
{
	DynTablet *tablet = DynTabletHandle(RelationGetRelid(rel));

	DynEnterDatabase();

	/* After a rewrite is rolled back, its options describe other rows than these. */
	if (tablet->file != DynRelFileNumber(rel) ||
		tablet->options_transaction != transaction_count)
	{
		DynUsePlainRowChunks(&tablet->options);
		tablet->options_transaction = transaction_count;
		tablet->options.expiry.is_set = false;
		tablet->options.uncommitted = true;
	}
	if (tablet->is_stale || tablet->file != DynRelFileNumber(rel))
	{
		forget_file(tablet);
		tablet->file = DynRelFileNumber(rel);
		tablet->is_stale = false;
	}
	tablet->storage.rel = rel;
	if (options != NULL)
		tablet->options = *options;
	DynStorageRefresh(&tablet->storage);
	return tablet;
}

void
DynTabletEndTransaction(void)
{
	HASH_SEQ_STATUS sweep;
	DynTablet *tablet;
	size_t private_bytes = 0;

	transaction_count++;
	if (!has_stale_tablets && !has_used_private_store)
		return;
	has_stale_tablets = has_used_private_store = false;

	hash_seq_init(&sweep, tablets);
	while ((tablet = hash_seq_search(&sweep)) != NULL)
	{
		if (tablet->private_store != NULL)
			private_bytes += tablet->private_store->memtable->bytes;
		if (private_bytes > MAX_IDLE_PRIVATE_BYTES)
			DynDropPrivateStore(tablet);
		if (!tablet->is_stale)
			continue;
		forget_file(tablet);
		(void) hash_search(tablets, &tablet->relid, HASH_REMOVE, NULL);
	}
}

int
DynCellOfShard(const DynTablet *tablet, int index)
{
	int cell = tablet->storage.manifest->shards[index].cell;

	return (int) ((cell != DYN_DEFAULT_CELL ? (uint64) cell : DynMixHash(tablet->relid)) %
				  dyn_cells);
}

void
DynRequestCompactionIfDue(const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;

	for (int i = 0; i < manifest->nshards; i++)
	{
		if (manifest->npending > 0 || manifest->shards[i].nruns >= DYN_MIN_MERGE_WIDTH)
			DynRequestCellCompaction(tablet->ref, DynCellOfShard(tablet, i));
	}
	if (manifest->nchunks > 0)
		DynScheduleCompaction(tablet->ref, GetCurrentTimestamp() + DYN_CHUNK_REST);
}

static bool
mount_knows_cells(const DynTablet *tablet)
{
	const DynMount *mount = tablet->ref.mount;

	return mount->cells != 0 &&
		   mount->shard_serial >= tablet->storage.manifest->shard_serial;
}

/* The launcher reads no manifest. */
static void
tell_mount_cells(const DynTablet *tablet)
{
	DynMount *mount = tablet->ref.mount;
	uint64 cells = 0;

	for (int i = 0; i < tablet->storage.manifest->nshards; i++)
		cells |= DynCellBit(DynCellOfShard(tablet, i));

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	if (DynMountRefIsValid(tablet->ref) && !mount_knows_cells(tablet))
	{
		if ((cells & mount->cells & DynCellBit(mount->flush_cell)) == 0)
			mount->flush_cell = DynCellOfShard(tablet, 0);
		mount->cells = cells;
		mount->shard_serial = tablet->storage.manifest->shard_serial;
	}
	LWLockRelease(&mount->lock);
}

void
DynTabletAttach(DynTablet *tablet)
{
	bool is_new = !DynMountRefIsValid(tablet->ref);

	if (is_new)
		tablet->ref = DynAttachMount(&tablet->storage);
	if (!mount_knows_cells(tablet))
	{
		tell_mount_cells(tablet);
		is_new = true;
	}

	/* Work that was due before a restart, an eviction or a move is due still. */
	if (is_new)
		DynRequestCompactionIfDue(tablet);
	if (tablet->options.format.block_size != 0 &&
		tablet->ref.mount->flush_period != tablet->options.auto_flush_period)
		tablet->ref.mount->flush_period = tablet->options.auto_flush_period;
}

DynMount *
DynLockJournal(DynTablet *tablet)
{
	for (;;)
	{
		DynTabletAttach(tablet);
		LWLockAcquire(&tablet->ref.mount->journal_lock, LW_EXCLUSIVE);
		if (DynMountRefIsValid(tablet->ref))
			return tablet->ref.mount;
		LWLockRelease(&tablet->ref.mount->journal_lock);
	}
}
