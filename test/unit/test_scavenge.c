/*
 * test_scavenge.c
 *	  Salvage finds what damage has spared, and owns up to all the rest.
 */
#include "postgres.h"

#include "src/chunk/column_root.h"
#include "src/chunk/scavenge.h"
#include "src/chunk/stripe.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

typedef struct Salvage
{
	const Sample *sample;
	int next; /* the first version that may still be found */
	int found;
	int losses;
	bool *is_accounted;
} Salvage;

static void
read_bytes(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	const DynBuffer *chunk = &((const Salvage *) arg)->sample->bytes;

	bytes->size = 0;
	memset(DynBufferReserve(bytes, size), 0, size);
	bytes->size = size;
	if (offset < chunk->size)
		memcpy(bytes->data, chunk->data + offset, Min(size, chunk->size - offset));
}

static void
found(void *arg, const DynVersion *version)
{
	Salvage *salvage = arg;
	const Sample *sample = salvage->sample;

	while (salvage->next < sample->count &&
		   !SampleVersionsMatch(&sample->versions[salvage->next], version))
		salvage->next++;
	CHECK(salvage->next < sample->count);
	salvage->is_accounted[salvage->next++] = true;
	salvage->found++;
}

static void
lost(void *arg, DynSlice first, DynSlice last)
{
	Salvage *salvage = arg;

	salvage->losses++;
	for (int i = 0; i < salvage->sample->count; i++)
	{
		DynSlice key = salvage->sample->versions[i].key;

		salvage->is_accounted[i] |= DynSliceCompare(key, first) >= 0 &&
									(last.size == 0 || DynSliceCompare(key, last) <= 0);
	}
}

/* A stray chunk is known only by its pages. */
static Salvage
scavenge(const Sample *sample, bool is_stray)
{
	Salvage salvage = {.sample = sample, .is_accounted = palloc0(sample->count)};
	DynScavenger scavenger = {read_bytes, NULL, found, lost, &salvage};
	uint64 size = sample->layout.size + 100;
	DynChunkLayout stray = {.size = size, .filter_offset = size, .data_blocks = size};

	DynScavengeChunk(is_stray ? &stray : &sample->layout, &scavenger);
	for (int i = 0; i < sample->count; i++)
		CHECK(salvage.is_accounted[i]);
	CHECK(salvage.found == sample->count || salvage.losses > 0);
	return salvage;
}

static void
all_is_found_or_reported_lost(void)
{
	for (int round = 0; round < 80; round++)
	{
		Sample *sample = SampleOfAnyKind(150);
		bool is_stray = UnitRandomBelow(2);
		Salvage salvage = scavenge(sample, is_stray);

		CHECK(salvage.found == sample->count && salvage.losses == 0);
		for (int i = 0; i < 2; i++)
		{
			uint64 offset = UnitRandomBelow(sample->layout.filter_offset);
			size_t size = 1 + UnitRandomBelow(300);

			UnitRandomFill(sample->bytes.data + offset, size, 256);
			(void) scavenge(sample, is_stray);
		}
		UnitFreeAll();
	}
}

static DynSlice
fetch(Sample *sample, DynBlockRef block)
{
	DynBuffer decoded;

	DynBufferInit(&decoded);
	CHECK(SampleFetch(sample, block, true, &decoded));
	return DynBufferSlice(&decoded);
}

static DynStripe
open_stripe(Sample *sample, uint32 number)
{
	DynBlockRef block = {sample->layout.root_offset,
						 sample->layout.size - sample->layout.root_offset};
	DynIndexBlock root;
	DynStripe stripe;

	CHECK(DynColumnRootOpen(&root, fetch(sample, block)) == NULL);
	block.offset = DynFooterOffset(&root, number);
	block.size = DynStripeOffset(&root, number + 1) - block.offset;
	CHECK(DynStripeOpen(&stripe, block, fetch(sample, block)));
	return stripe;
}

static void
expect_loss(Sample *sample, DynBlockRef block, int versions)
{
	uint8 *byte = sample->bytes.data + block.offset + block.size / 2;

	CHECK(block.size > 0);
	*byte ^= 1;
	for (int is_stray = 0; is_stray < 2; is_stray++)
	{
		Salvage salvage = scavenge(sample, is_stray);

		CHECK(salvage.found == sample->count - versions &&
			  salvage.losses == (versions > 0));
	}
	*byte ^= 1;
}

static void
damage_costs_no_more_than_it_must(void)
{
	Sample *sample = TableOfSteps(3 * 16 * 20, 20);

	for (uint32 number = 0; number < 3; number++)
	{
		DynStripe stripe = open_stripe(sample, number);
		int hashes = DynColumnStream(&stripe, STEPS_HASH);
		int names = DynColumnStream(&stripe, STEPS_NAME);

		expect_loss(sample, stripe.footer, 16 * 20);
		expect_loss(sample, DynStripeBlock(&stripe, names, DYN_SLOT_DICTIONARY), 16 * 20);
		expect_loss(sample,
					DynStripeBlock(&stripe, DYN_STREAM_HEADS, DYN_SLOT_FIRST_SEGMENT),
					20);
		expect_loss(sample, DynStripeBlock(&stripe, hashes, DYN_SLOT_FIRST_SEGMENT + 15),
					20);
		expect_loss(sample, DynStripeBlock(&stripe, hashes, DYN_SLOT_STATISTICS), 0);
		expect_loss(sample, DynStripeBlock(&stripe, hashes, DYN_SLOT_BLOOM_FILTERS), 0);
	}
}

static uint64 offset_to_cut;

static void
cut_block(DynBlockRef block, DynBuffer *decoded)
{
	decoded->size -= block.offset == offset_to_cut;
}

static void
verifying_parses_what_scans_do_not(void)
{
	Sample *sample = TableOfSteps(2 * 16 * 20, 20);
	DynStripe stripe = open_stripe(sample, 1);
	int hashes = DynColumnStream(&stripe, STEPS_HASH);
	uint64 offsets[] = {DynStripeBlock(&stripe, hashes, DYN_SLOT_STATISTICS).offset,
						DynStripeBlock(&stripe, hashes, DYN_SLOT_BLOOM_FILTERS).offset,
						stripe.footer.offset + stripe.footer.size};

	sample->tamper = cut_block;
	for (size_t i = 0; i < lengthof(offsets); i++)
	{
		DynChunkCursor *cursor = SampleCursor(sample);
		uint64 offset;

		offset_to_cut = offsets[i];
		SampleExpectScans(sample);
		CHECK(DynChunkCursorVerify(cursor) == DYN_CURSOR_DAMAGED);
		CHECK(DynChunkCursorProblem(cursor, &offset) != NULL && offset == offset_to_cut);
	}
}

int
main(void)
{
	RUN(all_is_found_or_reported_lost);
	RUN(damage_costs_no_more_than_it_must);
	RUN(verifying_parses_what_scans_do_not);
	return UnitFinish();
}
