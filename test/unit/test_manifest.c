/*
 * test_manifest.c
 *	  The manifest's bytes.
 */
#include "postgres.h"

#include "src/storage/annex.h"
#include "test/unit/support/unit.h"

static DynSlice
byte_key(int value)
{
	uint8 byte = (uint8) value;

	return DynCopySlice(DynMakeSlice(&byte, 1));
}

static DynChunk
make_annex(uint64 id, DynChunkKind kind)
{
	DynChunk annex = {.id = id,
					  .layout = {.kind = kind, .size = 1000},
					  .nextents = 1,
					  .extents = palloc(sizeof(DynExtent))};

	*annex.extents = (DynExtent){(BlockNumber) id, 1};
	return annex;
}

static DynManifest *
make_manifest(void)
{
	DynManifest *manifest = palloc0(sizeof(DynManifest));

	manifest->chunks = palloc(0);
	manifest->retained_timestamp = UnitRandom();
	manifest->flushed = UnitRandomMagnitude();
	for (int i = (int) UnitRandomBelow(12); i > 0; i--)
	{
		DynChunk chunk = {.id = i,
						  .run = UnitRandomBelow(3),
						  .layout = {.size = UnitRandomBelow(1000), .filter_blocks = 1},
						  .range = {byte_key(2 * i), byte_key(2 * i + 1)},
						  .is_bulk = UnitRandomBelow(2),
						  .max_timestamp = UnitRandom(),
						  .max_xid = UnitRandomMagnitude(),
						  .nextents = 1,
						  .extents = palloc(sizeof(DynExtent))};

		*chunk.extents = (DynExtent){i, 1};
		if (UnitRandomBelow(3) == 0)
		{
			DynChunk annex = make_annex(100 + i, DYN_CHUNK_HUNKS + UnitRandomBelow(2));

			DynManifestAddAnnex(manifest, &annex);
			DynAddUse(&chunk, annex.id, UnitRandomBelow(1000));
		}
		DynManifestAddChunk(manifest, &chunk);
	}
	return manifest;
}

static DynBuffer
encode(DynManifest *manifest)
{
	DynBuffer bytes;

	DynBufferInit(&bytes);
	DynEncodeManifest(manifest, &bytes);
	return bytes;
}

static void
manifests_read_back_with_their_runs(void)
{
	for (int round = 0; round < 500; round++)
	{
		DynManifest *written = make_manifest();
		DynBuffer bytes = encode(written);
		DynManifest *read = DynDecodeManifest(DynBufferSlice(&bytes));
		int in_runs = 0;

		CHECK(read != NULL && read->flushed == written->flushed &&
			  read->retained_timestamp == written->retained_timestamp);
		for (int i = 0; i < written->nchunks; i++)
		{
			const DynChunk *want = &written->chunks[i];
			const DynChunk *got = DynManifestFindChunk(read, want->id);

			CHECK(got != NULL && got->run == want->run && got->is_bulk == want->is_bulk &&
				  got->max_xid == want->max_xid &&
				  got->layout.size == want->layout.size &&
				  got->extents->start == want->extents->start &&
				  DynSliceEqual(got->range.upper, want->range.upper));
		}
		for (int i = 0; i < read->nruns; i++)
		{
			in_runs += read->runs[i].nchunks;
			CHECK(i == 0 ||
				  read->runs[i - 1].max_timestamp >= read->runs[i].max_timestamp);
		}
		CHECK(in_runs == written->nchunks);
	}
}

static void
short_or_changed_bytes_are_handled(void)
{
	int refused = 0;

	for (int round = 0; round < 3000; round++)
	{
		DynBuffer bytes = encode(make_manifest());

		CHECK(DynDecodeManifest(DynCopySlice(
				  DynMakeSlice(bytes.data, UnitRandomBelow(bytes.size)))) == NULL);
		bytes.data[UnitRandomBelow(bytes.size)] = (uint8) UnitRandom();
		refused += DynDecodeManifest(DynCopySlice(DynBufferSlice(&bytes))) == NULL;
		UnitFreeAll();
	}
	CHECK(refused > 0);
}

static void
a_run_of_overlapping_chunks_is_refused(void)
{
	DynManifest *manifest;
	DynBuffer bytes;

	do
		manifest = make_manifest();
	while (manifest->nchunks < 2);
	manifest->chunks[1].run = manifest->chunks[0].run;
	manifest->chunks[1].range.upper = manifest->chunks[0].range.upper;
	bytes = encode(manifest);
	CHECK(DynDecodeManifest(DynBufferSlice(&bytes)) == NULL);
}

/* Two chunks use hunk chunk 20, which uses dictionary 10. */
static DynManifest *
make_annexed_manifest(void)
{
	DynChunk dictionary = make_annex(10, DYN_CHUNK_DICTIONARY);
	DynChunk hunks = make_annex(20, DYN_CHUNK_HUNKS);
	DynManifest *manifest;

	do
		manifest = make_manifest();
	while (manifest->nchunks != 2 || manifest->nannexes > 0);
	DynAddUse(&hunks, dictionary.id, 0);
	DynManifestAddAnnex(manifest, &hunks);
	DynManifestAddAnnex(manifest, &dictionary);
	for (int i = 0; i < 2; i++)
	{
		manifest->chunks[i].layout.size = 1;
		DynAddUse(&manifest->chunks[i], hunks.id, 100);
		DynAddUse(&manifest->chunks[i], hunks.id, 200);
	}
	return manifest;
}

static DynManifest *
round_trip(DynManifest *manifest)
{
	DynBuffer bytes = encode(manifest);

	return DynDecodeManifest(DynBufferSlice(&bytes));
}

static void
an_annex_lasts_until_its_last_use(void)
{
	DynManifest *manifest = round_trip(make_annexed_manifest());

	CHECK(manifest->nannexes == 2 && DynFindAnnex(manifest, 20)->live_bytes == 600);
	CHECK(DynRewriteReason(manifest, manifest->chunks) == DYN_ORIGIN_COUNT);

	DynManifestRemoveChunk(manifest, manifest->chunks);
	manifest = round_trip(manifest);
	CHECK(manifest->nannexes == 2 && DynFindAnnex(manifest, 20)->live_bytes == 300);
	CHECK(DynRewriteReason(manifest, manifest->chunks) == DYN_ORIGIN_HUNKS);

	DynManifestRemoveChunk(manifest, manifest->chunks);
	CHECK(round_trip(manifest)->nannexes == 0);
}

static void
a_missing_annex_is_refused(void)
{
	DynManifest *manifest = make_annexed_manifest();

	DynAddUse(manifest->chunks, 15, 1);
	CHECK(round_trip(manifest) == NULL);
}

static void
a_key_gets_the_nearest_current_dictionary_below_it(void)
{
	DynManifest *manifest = make_annexed_manifest();

	for (int i = 1; i <= 3; i++)
	{
		DynChunk annex = make_annex(30 + i, DYN_CHUNK_DICTIONARY);

		annex.is_current = i != 2;
		annex.policy = DYN_POLICY_FRESH;
		annex.range.lower = byte_key(10 * i);
		DynManifestAddAnnex(manifest, &annex);
	}
	manifest = round_trip(manifest);
	CHECK(DynFindAnnex(manifest, 32) == NULL);
	CHECK(DynCurrentDictionary(manifest, byte_key(9), DYN_POLICY_FRESH) == NULL);
	CHECK(DynCurrentDictionary(manifest, byte_key(29), DYN_POLICY_FRESH)->id == 31);
	CHECK(DynCurrentDictionary(manifest, byte_key(30), DYN_POLICY_FRESH)->id == 33);
	CHECK(DynCurrentDictionary(manifest, byte_key(30), DYN_POLICY_LARGE) == NULL);
}

int
main(void)
{
	RUN(manifests_read_back_with_their_runs);
	RUN(short_or_changed_bytes_are_handled);
	RUN(a_run_of_overlapping_chunks_is_refused);
	RUN(an_annex_lasts_until_its_last_use);
	RUN(a_missing_annex_is_refused);
	RUN(a_key_gets_the_nearest_current_dictionary_below_it);
	return UnitFinish();
}
