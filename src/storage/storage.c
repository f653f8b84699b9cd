/*
 * storage.c
 *	  A backend's handle on a storage relation: its latest manifest, and changes to it.
 *
 * The metapage holds the manifest, or points to the pages that do. An edit
 * writes such pages first and the metapage last, so one WAL record swaps it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "common/string.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "storage/lmgr.h"
#include "storage/shmem.h"
#include "utils/lsyscache.h"

#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/shmem.h"
#include "src/storage/reservation.h"
#include "src/storage/storage.h"

#define META_MAGIC 0x544E5944 /* "DYNT" */
#define FORMAT_VERSION 1
#define META_HEADER_SIZE 36

#define NEWER_FORMAT_HINT "Install the release of dyntable_fdw that wrote the table."

#define MANIFEST_LOCKS 256

/* A free tail is worth an exclusive lock if it has this many blocks, or this share. */
#define TRUNCATE_MIN_BLOCKS 1000
#define TRUNCATE_MIN_FRACTION 16

typedef struct Meta
{
	uint64 storage_id;
	uint64 generation;
	BlockNumber manifest_start; /* 0 if the manifest follows in the metapage */
	uint32 manifest_size;
	pg_crc32c checksum;
} Meta;

static const DynPageLabel meta_label = {.kind = DYN_PAGE_META};

/*
 * Relations share these by their file number. A counter rises with each edit,
 * which spares readers the metapage. WAL replay does not raise it.
 */
static LWLockPadded *manifest_locks;
static pg_atomic_uint64 *change_counters;

static Size
counters_size(void)
{
	return MANIFEST_LOCKS * sizeof(pg_atomic_uint64);
}

static void
counters_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	manifest_locks = locks;
	change_counters = memory;
	for (int i = 0; is_new && i < MANIFEST_LOCKS; i++)
		pg_atomic_init_u64(&change_counters[i], 0);
}

void
DynStorageInit(void)
{
	static const DynShmemArea area = {"DyntableManifest", counters_size, MANIFEST_LOCKS,
									  counters_attach};

	DynRegisterShmem(&area);
}

static LWLock *
manifest_lock(const DynStorage *storage)
{
	return &manifest_locks[DynRelFileNumber(storage->rel) % MANIFEST_LOCKS].lock;
}

static pg_atomic_uint64 *
change_counter(const DynStorage *storage)
{
	return &change_counters[DynRelFileNumber(storage->rel) % MANIFEST_LOCKS];
}

char *
DynTableName(const DynStorage *storage)
{
	Oid table;
	int32 column;
	char *name = NULL;

	/* An index or a queue file is a table of its own here. */
	if (storage->rel->rd_index != NULL ||
		pg_str_endswith(RelationGetRelationName(storage->rel), DYN_QUEUE_SUFFIX))
		return pstrdup(RelationGetRelationName(storage->rel));

	/* Under a lightweight lock, waiting for a catalog could not be cancelled. */
	if (InterruptHoldoffCount > 0)
		return DynGuessTableName(storage->rel);

	/* This finds any relation's owner, not only a sequence's. */
	if (sequenceIsOwned(RelationGetRelid(storage->rel), DEPENDENCY_INTERNAL, &table,
						&column) ||
		sequenceIsOwned(RelationGetRelid(storage->rel), DEPENDENCY_AUTO, &table, &column))
		name = get_rel_name(table);
	return name != NULL ? name : pstrdup(RelationGetRelationName(storage->rel));
}

static void
report_damage(const DynStorage *storage, const char *part)
{
	ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("the %s of dynamic table \"%s\" is damaged", part,
						   DynTableName(storage)),
					errhint(DYN_DAMAGE_HINT)));
}

void
DynChunkDamaged(const DynStorage *storage, const DynChunk *chunk, uint64 offset,
				const char *problem)
{
	ereport(ERROR,
			(errcode(ERRCODE_DATA_CORRUPTED),
			 errmsg("chunk %llu of dynamic table \"%s\" is damaged in block %u: %s",
					(unsigned long long) chunk->id, DynTableName(storage),
					DynExtentBlock(chunk->extents, chunk->nextents,
								   offset / DYN_PAGE_CAPACITY),
					problem != NULL ? problem : "a page does not belong to the chunk"),
			 errhint(DYN_DAMAGE_HINT)));
}

static pg_crc32c
checksum_manifest(const Meta *meta, DynSlice manifest)
{
	uint8 identity[16];
	pg_crc32c checksum;

	DynStoreFixed(identity, meta->storage_id, 8);
	DynStoreFixed(identity + 8, meta->generation, 8);
	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, identity, sizeof(identity));
	COMP_CRC32C(checksum, manifest.data, manifest.size);
	FIN_CRC32C(checksum);
	return checksum;
}

static void
encode_meta(const Meta *meta, DynSlice manifest, DynBuffer *payload)
{
	DynPutFixed(payload, META_MAGIC, 4);
	DynPutFixed(payload, FORMAT_VERSION, 4);
	DynPutFixed(payload, meta->storage_id, 8);
	DynPutFixed(payload, meta->generation, 8);
	DynPutFixed(payload, meta->manifest_start, 4);
	DynPutFixed(payload, manifest.size, 4);
	DynPutFixed(payload, checksum_manifest(meta, manifest), 4);
	if (meta->manifest_start == 0)
		DynPutBytes(payload, manifest.data, manifest.size);
}

static void
encode_empty_manifest(DynBuffer *bytes)
{
	DynManifest empty = {0};

	DynEncodeManifest(&empty, bytes);
}

static void
fill_first_meta(DynBuffer *payload)
{
	Meta meta = {.generation = 1};
	DynBuffer manifest;

	if (!pg_strong_random(&meta.storage_id, sizeof(meta.storage_id)))
		elog(ERROR, "could not generate a random number");
	meta.storage_id |= 1;

	DynBufferInit(&manifest);
	encode_empty_manifest(&manifest);
	encode_meta(&meta, DynBufferSlice(&manifest), payload);
	DynBufferFree(&manifest);
}

/* Also copies what follows the header into "rest", unless that is NULL. */
static void
read_meta(const DynStorage *storage, Meta *meta, DynBuffer *rest)
{
	DynSlice payload = {0};
	Buffer buffer =
		DynLockPage(storage->rel, 0, &meta_label, BUFFER_LOCK_SHARE, NULL, &payload);
	DynByteReader reader = DynMakeByteReader(payload);
	uint64 magic = DynGetFixed(&reader, 4);
	uint64 version = DynGetFixed(&reader, 4);

	meta->storage_id = DynGetFixed(&reader, 8);
	meta->generation = DynGetFixed(&reader, 8);
	meta->manifest_start = (BlockNumber) DynGetFixed(&reader, 4);
	meta->manifest_size = (uint32) DynGetFixed(&reader, 4);
	meta->checksum = (pg_crc32c) DynGetFixed(&reader, 4);
	if (rest != NULL)
		DynBufferSet(rest, DynGetBytes(&reader, DynBytesLeft(&reader)));
	if (BufferIsValid(buffer))
		UnlockReleaseBuffer(buffer);

	if (magic == META_MAGIC && version != FORMAT_VERSION)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("dynamic table \"%s\" has unknown format version %u",
							   DynTableName(storage), (unsigned) version),
						errdetail("This build reads version %d.", FORMAT_VERSION),
						errhint(NEWER_FORMAT_HINT)));
	if (magic != META_MAGIC || reader.failed || meta->storage_id == 0)
		report_damage(storage, "metapage");
}

static DynExtent
manifest_extent(const Meta *meta)
{
	return (DynExtent){
		meta->manifest_start,
		meta->manifest_start == 0 ? 0 : (uint32) DynPagesFor(meta->manifest_size)};
}

static DynBlob
manifest_blob(const DynStorage *storage, const Meta *meta, const DynExtent *extent)
{
	return (DynBlob){storage->rel,
					 {meta->storage_id, meta->generation, 0, DYN_PAGE_MANIFEST},
					 extent,
					 1,
					 NULL};
}

/* Reads the metapage and its manifest, which an edit may free meanwhile. */
static void
read_manifest(const DynStorage *storage, Meta *meta, DynBuffer *bytes)
{
	uint64 failed_generation = 0;

	for (;;)
	{
		DynExtent extent;
		DynBlob blob;

		read_meta(storage, meta, bytes);
		extent = manifest_extent(meta);
		blob = manifest_blob(storage, meta, &extent);
		if ((extent.count == 0 || DynReadBlob(&blob, 0, meta->manifest_size, bytes)) &&
			EQ_CRC32C(meta->checksum, checksum_manifest(meta, DynBufferSlice(bytes))))
			return;
		if (meta->generation == failed_generation)
			report_damage(storage, "manifest");
		failed_generation = meta->generation;
	}
}

/* It must not pass for damage, which a salvage would drop. */
static void
check_features(const DynStorage *storage, DynSlice manifest)
{
	uint64 features = DynManifestFeatures(manifest);

	if (features != 0)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("dynamic table \"%s\" has unknown format features 0x%llx",
							   DynTableName(storage), (unsigned long long) features),
						errhint(NEWER_FORMAT_HINT)));
}

static void
load_manifest(DynStorage *storage)
{
	/* Under the caller's context until it is complete, so that an error frees it. */
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable manifest", ALLOCSET_START_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const DynManifest *manifest;
	Meta meta = {0};
	DynBuffer bytes;

	DynBufferInit(&bytes);
	if (storage->id != 0 ||
		DynEnsureFirstPage(storage->rel, &meta_label, fill_first_meta))
		read_manifest(storage, &meta, &bytes);
	else
		encode_empty_manifest(&bytes);
	check_features(storage, DynBufferSlice(&bytes));
	manifest = DynDecodeManifest(DynBufferSlice(&bytes));
	if (manifest == NULL)
		report_damage(storage, "manifest");
	MemoryContextSwitchTo(caller);

	DynStorageForget(storage);
	MemoryContextSetParent(context, TopMemoryContext);
	storage->context = context;
	storage->manifest = manifest;
	storage->encoded = DynBufferSlice(&bytes);
	storage->manifest_extent = manifest_extent(&meta);
	storage->id = meta.storage_id;
	storage->generation = meta.generation;
}

void
DynStorageForget(DynStorage *storage)
{
	if (storage->context != NULL)
		MemoryContextDelete(storage->context);
	*storage = (DynStorage){.rel = storage->rel, .serial = storage->serial + 1};
}

bool
DynStorageIsCurrent(const DynStorage *storage)
{
	Meta meta;

	pg_memory_barrier();
	if (storage->is_verified &&
		pg_atomic_read_u64(change_counter(storage)) == storage->known_changes)
		return true;
	if (storage->id == 0)
		return false;
	read_meta(storage, &meta, NULL);
	return meta.storage_id == storage->id && meta.generation == storage->generation;
}

void
DynStorageRefresh(DynStorage *storage)
{
	uint64 changes = pg_atomic_read_u64(change_counter(storage));
	bool is_primary;

	if (storage->is_verified && changes == storage->known_changes)
		return;

	is_primary = !RecoveryInProgress();
	if (!DynStorageIsCurrent(storage))
		load_manifest(storage);
	storage->known_changes = changes;
	storage->is_verified = is_primary;
}

DynManifest *
DynCopyManifest(const DynStorage *storage)
{
	return DynDecodeManifest(DynCopySlice(storage->encoded));
}

DynManifest *
DynBeginEdit(DynStorage *storage)
{
	LWLockAcquire(manifest_lock(storage), LW_EXCLUSIVE);
	DynStorageRefresh(storage);
	return DynCopyManifest(storage);
}

void
DynCancelEdit(DynStorage *storage)
{
	LWLockRelease(manifest_lock(storage));
}

void
DynCommitEdit(DynStorage *storage, DynManifest *manifest)
{
	Meta meta = {.storage_id = storage->id, .generation = storage->generation + 1};
	DynBuffer bytes;
	DynBuffer payload;
	DynSlice old_payload;
	Buffer buffer;

	Assert(LWLockHeldByMe(manifest_lock(storage)));
	DynBufferInit(&bytes);
	DynEncodeManifest(manifest, &bytes);

	/* A manifest that cannot be read back would lose the whole table. */
	if (DynDecodeManifest(DynBufferSlice(&bytes)) == NULL)
		elog(ERROR, "refusing to write a malformed manifest to \"%s\"",
			 RelationGetRelationName(storage->rel));

	if (bytes.size > DYN_PAGE_CAPACITY - META_HEADER_SIZE)
	{
		DynExtent extent;
		DynBlob blob = manifest_blob(storage, &meta, &extent);

		(void) DynReserveBlocks(storage, DynPagesFor(bytes.size), 1, &extent);
		DynWriteBlob(&blob, 0, DynBufferSlice(&bytes));
		meta.manifest_start = extent.start;
	}
	DynBufferInit(&payload);
	encode_meta(&meta, DynBufferSlice(&bytes), &payload);

	DynFaultPoint("manifest_before_swap");
	buffer = DynLockPage(storage->rel, 0, &meta_label, BUFFER_LOCK_EXCLUSIVE, NULL,
						 &old_payload);
	if (!BufferIsValid(buffer))
		report_damage(storage, "metapage");
	DynChangePage(storage->rel, buffer, DynBufferSlice(&payload));
	(void) pg_atomic_fetch_add_u64(change_counter(storage), 1);
	UnlockReleaseBuffer(buffer);

	DynReleaseReservations();
	LWLockRelease(manifest_lock(storage));
	DynStorageRefresh(storage);
}

void
DynRestoreManifest(DynStorage *storage, uint64 id, uint64 generation,
				   DynManifest *manifest)
{
	Meta meta = {.storage_id = id, .generation = generation};
	DynExtent extent = {Max(RelationGetNumberOfBlocks(storage->rel), 1), 0};
	DynBlob blob = manifest_blob(storage, &meta, &extent);
	DynBuffer bytes;
	DynBuffer payload;

	DynBufferInit(&bytes);
	DynEncodeManifest(manifest, &bytes);
	extent.count = (uint32) DynPagesFor(bytes.size);
	DynWriteBlob(&blob, 0, DynBufferSlice(&bytes));
	meta.manifest_start = extent.start;

	DynBufferInit(&payload);
	encode_meta(&meta, DynBufferSlice(&bytes), &payload);
	DynWritePage(storage->rel, 0, &meta_label, DynBufferSlice(&payload), NULL);
	(void) pg_atomic_fetch_add_u64(change_counter(storage), 1);
	DynStorageForget(storage);
	DynStorageRefresh(storage);
}

static void
list_used(const DynStorage *storage, DynBuffer *extents)
{
	const DynManifest *manifest = storage->manifest;
	DynExtent metapage = {0, 1};

	DynPutBytes(extents, &metapage, sizeof(DynExtent));
	if (storage->manifest_extent.count > 0)
		DynPutBytes(extents, &storage->manifest_extent, sizeof(DynExtent));
	DynPutBytes(extents, manifest->journal, manifest->njournal * sizeof(DynExtent));
	for (int i = 0; i < DynCountEntries(manifest); i++)
	{
		const DynChunk *chunk = DynEntryAt(manifest, i);

		if (!chunk->is_repeat)
			DynPutBytes(extents, chunk->extents, chunk->nextents * sizeof(DynExtent));
	}
}

DynExtent *
DynUsedExtents(const DynStorage *storage, int *nextents)
{
	DynBuffer used;

	DynBufferInit(&used);
	list_used(storage, &used);
	*nextents = (int) (used.size / sizeof(DynExtent));
	return (DynExtent *) used.data;
}

/* A flush reserves blocks once for each shard. */
static DynSlice
taken_extents(DynStorage *storage)
{
	if (storage->taken.size == 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(storage->context);
		int count;
		DynExtent *used = DynUsedExtents(storage, &count);

		storage->taken =
			DynMakeSlice(used, DynJoinExtents(used, count) * sizeof(DynExtent));
		MemoryContextSwitchTo(caller);
	}
	return storage->taken;
}

int
DynReserveBlocks(DynStorage *storage, uint64 count, int max_pieces, DynExtent *extents)
{
	bool in_edit = LWLockHeldByMe(manifest_lock(storage));
	DynBuffer used;
	int nextents;

	if (!in_edit)
		LWLockAcquire(manifest_lock(storage), LW_EXCLUSIVE);
	DynStorageRefresh(storage);

	DynBufferInit(&used);
	DynBufferSet(&used, taken_extents(storage));
	DynListReservations(storage->rel, &used);
	nextents =
		DynChooseExtents((DynExtent *) used.data, (int) (used.size / sizeof(DynExtent)),
						 (uint32) count, max_pieces, extents);
	DynBufferFree(&used);
	for (int i = 0; i < nextents; i++)
		DynAddReservation(storage->rel, extents[i]);

	if (!in_edit)
		LWLockRelease(manifest_lock(storage));
	if (nextents == 0)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("dynamic table \"%s\" cannot grow beyond %u blocks",
							   DynTableName(storage), MaxBlockNumber),
						errhint("Partition the table.")));
	return nextents;
}

static BlockNumber
used_end(DynStorage *storage)
{
	DynExtent *used;
	int nused;
	BlockNumber end;

	DynStorageRefresh(storage);
	used = DynUsedExtents(storage, &nused);
	end = DynExtentsEnd(used, nused);
	pfree(used);
	return end;
}

bool
DynTruncateStorage(DynStorage *storage)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(storage->rel);
	BlockNumber end = used_end(storage);

	/* As for a heap, this setting spares standbys' queries the exclusive lock. */
	if (!DynMayTruncate((const StdRdOptions *) storage->rel->rd_options))
		return true;

	/* The members of a parallel group do not exclude each other. */
	if (end >= nblocks || IsInParallelMode() ||
		nblocks - end < Min(TRUNCATE_MIN_BLOCKS, nblocks / TRUNCATE_MIN_FRACTION))
		return true;
	if (!ConditionalLockRelation(storage->rel, AccessExclusiveLock))
		return false;

	/* The lock shuts out readers of old manifests, and jobs with reservations. */
	end = used_end(storage);
	if (end < RelationGetNumberOfBlocks(storage->rel))
	{
		/* The manifest that frees the blocks must be durable before they go. */
		Buffer buffer = ReadBuffer(storage->rel, 0);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		XLogFlush(BufferGetLSNAtomic(buffer));
		UnlockReleaseBuffer(buffer);
		RelationTruncate(storage->rel, end);
	}
	UnlockRelation(storage->rel, AccessExclusiveLock);
	return true;
}

DynBlob
DynChunkBlob(const DynStorage *storage, const DynChunk *chunk,
			 BufferAccessStrategy strategy)
{
	return (DynBlob){storage->rel,
					 {storage->id, chunk->id, 0,
					  DynChunkIsAnnex(chunk) ? DYN_PAGE_ANNEX : DYN_PAGE_CHUNK},
					 chunk->extents,
					 chunk->nextents,
					 strategy};
}
