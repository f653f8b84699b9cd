/*
 * manifest.c
 *	  Fuzzes the metapage and the manifest, and the plans that are made from one alone.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"

#include "src/storage/annex.h"
#include "src/storage/runs.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/garbage.h"
#include "src/tablet/log_key.h"
#include "src/tablet/shard.h"
#include "test/fuzz/fuzz.h"

/* In the metapage. The checksum covers the identity and the manifest. */
#define IDENTITY_OFFSET 8
#define IDENTITY_SIZE 16
#define CHECKSUM_OFFSET 32
#define MANIFEST_OFFSET 36

static const DynPageLabel meta_label = {.kind = DYN_PAGE_META};

static const DynTable *expiring;
static Relation spare;

static DynSlice
encode(DynManifest *manifest)
{
	DynBuffer bytes = {.context = CurrentMemoryContext};

	DynEncodeManifest(manifest, &bytes);
	return DynBufferSlice(&bytes);
}

static void
check_runs(const DynManifest *manifest)
{
	int count = manifest->nplaced;

	for (const DynRun *run = manifest->runs; run < manifest->runs + manifest->nruns;
		 run++)
	{
		count += run->nchunks;
		for (int i = 1; i < run->nchunks; i++)
			CHECK(DynSliceCompare(run->chunks[i - 1].range.upper,
								  run->chunks[i].range.lower) <= 0);
	}
	CHECK(count == manifest->nchunks);
}

static void
measure_chunk(const DynManifest *manifest, const DynChunk *chunk)
{
	int shard = DynShardOfKey(manifest, chunk->range.lower);

	CHECK(DynSliceCompare(manifest->shards[shard].pivot, chunk->range.lower) <= 0);
	FuzzTouch(DynChunkMaxKey(chunk));
	(void) DynRewriteReason(manifest, chunk);
	(void) DynRawBytes(manifest, chunk, true);
	(void) DynHunkBytes(chunk);
	(void) DynCurrentDictionary(manifest, chunk->range.lower, DYN_POLICY_LARGE);
	(void) DynManifestNextView(manifest, chunk);
	if (DynIsLog(manifest))
		(void) DynChunkEndFrom(chunk, chunk->place);
}

static void
plan_cleanup(const DynManifest *shard, DynTimestamp now)
{
	const DynTabletOptions *options = &expiring->options;
	DynRetention retention = {
		.horizon = 1, .cutoff = now, .major = now, .history = options->history};
	DynCleanup cleanup = {shard->chunks, shard->nchunks, options, now, &retention};
	bool *chosen = palloc(shard->nchunks * sizeof(bool));
	DynChunkOrigin reason;

	DynExpiryInit(&retention.expiry, shard, options);
	(void) DynChooseDiscards(&cleanup, chosen);
	(void) DynChooseRewrite(&cleanup, chosen, &reason);
	(void) DynCleanupDue(&cleanup, DYN_MAX_TIMESTAMP);
}

/* New pages must go where nothing is. */
static void
plan_growth(const DynManifest *manifest)
{
	DynExtent added[4];
	int nused;
	DynExtent *used = DynUsedExtents(&(DynStorage){.manifest = manifest}, &nused);
	int nadded =
		DynChooseExtents(used, DynJoinExtents(used, nused), 10, lengthof(added), added);

	used = DynUsedExtents(&(DynStorage){.manifest = manifest}, &nused);
	for (int i = 0; i < nadded; i++)
	{
		for (int j = 0; j < nused; j++)
			CHECK(used[j].count == 0 ||
				  (uint64) used[j].start + used[j].count <= added[i].start ||
				  (uint64) added[i].start + added[i].count <= used[j].start);
	}
}

static bool
read_manifest(FuzzInput *input)
{
	DynTimestamp now = DynGetFixed(&input->header, 8) & DYN_MAX_TIMESTAMP;
	DynManifest *manifest = DynDecodeManifest(input->parts[0]);
	DynSlice bytes;

	if (manifest == NULL)
		return false;

	check_runs(manifest);
	for (int i = 0; i < manifest->nchunks; i++)
		measure_chunk(manifest, &manifest->chunks[i]);
	for (int i = 0; i < manifest->nshards; i++)
		plan_cleanup(DynShardManifest(manifest, i), now);
	plan_growth(manifest);

	/* Whatever is accepted must survive an edit. */
	bytes = encode(manifest);
	manifest = DynDecodeManifest(bytes);
	CHECK(manifest != NULL && encode(manifest).size <= bytes.size);
	return true;
}

static bool
read_metapage(FuzzInput *input)
{
	DynSlice page = input->parts[0];
	DynStorage storage = {.rel = spare};
	pg_crc32c checksum;

	if (page.size == 0 || page.size > DYN_PAGE_CAPACITY)
		return false;
	if (page.size >= MANIFEST_OFFSET)
	{
		INIT_CRC32C(checksum);
		COMP_CRC32C(checksum, page.data + IDENTITY_OFFSET, IDENTITY_SIZE);
		COMP_CRC32C(checksum, page.data + MANIFEST_OFFSET, page.size - MANIFEST_OFFSET);
		FIN_CRC32C(checksum);
		DynStoreFixed(unconstify(uint8 *, page.data) + CHECKSUM_OFFSET, checksum,
					  sizeof(checksum));
	}
	DynWritePage(spare, 0, &meta_label, page, NULL);
	DynStorageRefresh(&storage);

	/* Otherwise those who wait for a current manifest would wait for ever. */
	CHECK(DynStorageIsCurrent(
		&(DynStorage){.rel = spare, .id = storage.id, .generation = storage.generation}));
	DynStorageForget(&storage);
	return true;
}

static void
seed_table(const char *name)
{
	const DynStorage *storage = &FuzzTabletOf(FuzzOpenTable(name))->storage;
	DynSlice payload;
	Buffer buffer;

	FuzzBeginSeed(read_manifest);
	FuzzAddParameter(DynTimestampPlus(storage->manifest->chunks->id, USECS_PER_DAY), 8);
	FuzzAddPart(storage->encoded);
	FuzzSaveSeed();

	buffer = DynLockPage(storage->rel, 0, &meta_label, BUFFER_LOCK_SHARE, NULL, &payload);
	FuzzBeginSeed(read_metapage);
	FuzzAddPart(payload);
	UnlockReleaseBuffer(buffer);
	FuzzSaveSeed();
}

static void
prepare(void)
{
	expiring = FuzzOpenTable("expiring");
	spare = FuzzOpenTable("spare_metapage")->storage;
	seed_table("expiring");
	seed_table("sharded");
	seed_table("ordered");
	seed_table("annexed");
}

static bool
is_unknown_version(int code)
{
	return code == ERRCODE_FEATURE_NOT_SUPPORTED;
}

static const FuzzDecoder decoders[] = {read_manifest, read_metapage};

const Fuzzer manifest_fuzzer = {"manifest", prepare, decoders, lengthof(decoders),
								is_unknown_version};
