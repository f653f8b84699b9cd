/*
 * test_manifest.c
 *	  The manifest's bytes.
 */
#include "postgres.h"

#include "src/storage/manifest.h"
#include "test/unit/support/unit.h"

static DynSlice
byte_key(int value)
{
	uint8 byte = (uint8) value;

	return DynCopySlice(DynMakeSlice(&byte, 1));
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

int
main(void)
{
	RUN(manifests_read_back_with_their_runs);
	RUN(short_or_changed_bytes_are_handled);
	RUN(a_run_of_overlapping_chunks_is_refused);
	return UnitFinish();
}
