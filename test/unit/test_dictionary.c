/*
 * test_dictionary.c
 *	  Trained dictionaries, and the row blocks whose rows they pack.
 */
#include "postgres.h"

#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

/* More than the process keeps digested. */
#define MANY 40

static DynSlice
random_document(void)
{
	static const char *const states[] = {"delivered", "in transit", "returned to sender"};
	unsigned int id = UnitRandomBelow(1000000);
	char text[256];

	return DynCopySlice(DynMakeSlice(
		text, snprintf(text, sizeof(text),
					   "{\"parcel_identifier\": %u, \"current_state\": \"%s\", "
					   "\"carrier\": {\"name\": \"Northern Express\", \"depot\": %u}}",
					   id, PICK(states), id % 17)));
}

static void
take_samples(DynSamples *samples, int count)
{
	DynSamplesInit(samples);
	for (int i = 0; i < count; i++)
		DynSamplesAdd(samples, random_document());
}

/* Digests outlast a test, so each dictionary has an owner of its own. */
static DynDictionary
train(void)
{
	static uint64 owners = 0;
	DynSamples samples;

	take_samples(&samples, 300);
	return (DynDictionary){++owners, 7, 3, DynTrainDictionary(&samples)};
}

static DynSlice
pack(const DynDictionary *dictionary, DynSlice value)
{
	DynBuffer packed;

	DynBufferInit(&packed);
	CHECK(DynPack(dictionary, value, value.size, &packed));
	return DynCopySlice(DynBufferSlice(&packed));
}

static bool
unpacks_to(const DynDictionary *dictionary, DynSlice packed, DynSlice value)
{
	DynBuffer unpacked;

	DynBufferInit(&unpacked);
	return DynUnpack(dictionary, packed, &unpacked) &&
		   DynSliceEqual(DynBufferSlice(&unpacked), value);
}

static void
values_shrink_and_come_back(void)
{
	DynDictionary dictionary = train();
	DynSamples samples;
	DynBuffer packed;

	for (int i = 0; i < 200; i++)
	{
		DynSlice value = random_document();

		CHECK(unpacks_to(&dictionary, pack(&dictionary, value), value));
	}
	take_samples(&samples, 100);
	CHECK(DynPackedSize(&samples, &dictionary) <
		  DynBlockedSize(&samples, DYN_CODEC_ZSTD, 3, 1) / 2);

	DynBufferInit(&packed);
	CHECK(!DynPack(&dictionary, LITERAL("tiny"), 4, &packed) && packed.size == 0);
	take_samples(&samples, 2);
	CHECK(DynTrainDictionary(&samples).size == 0);
}

static void
damage_is_survived(void)
{
	DynDictionary dictionary = train();
	DynSlice value = random_document();
	DynSlice packed = pack(&dictionary, value);
	int wrong = 0;
	DynBuffer copy;

	DynBufferInit(&copy);
	for (size_t size = 0; size < packed.size; size++)
		CHECK(!unpacks_to(&dictionary, DynMakeSlice(packed.data, size), value));
	for (int round = 0; round < 2000; round++)
	{
		DynDictionary other = dictionary;

		DynBufferSet(&copy, round % 4 == 0 ? dictionary.bytes : packed);
		SampleScramble((DynBlockRef){0}, &copy);
		other.id += round + 1;
		other.bytes = DynBufferSlice(&copy);
		wrong += round % 4 == 0 ? !unpacks_to(&other, packed, value)
								: !unpacks_to(&dictionary, DynBufferSlice(&copy), value);
	}
	CHECK(wrong > 500);
}

static void
the_digest_least_lately_used_is_dropped(void)
{
	DynDictionary busy = train();
	DynDictionary idle = train();
	DynDictionary without_bytes = {busy.owner, busy.id, busy.level, {NULL, 0}};
	DynSlice value = random_document();
	DynSlice packed = pack(&busy, value);

	CHECK(!DynIsDigested(&busy));
	CHECK(unpacks_to(&busy, packed, value) &&
		  unpacks_to(&idle, pack(&idle, value), value));
	CHECK(DynIsDigested(&idle));
	for (int i = 1; i <= MANY; i++)
	{
		DynDictionary other = idle;

		other.id += i;
		CHECK(unpacks_to(&other, pack(&other, value), value));
		CHECK(DynIsDigested(&busy) && unpacks_to(&without_bytes, packed, value));
	}
	CHECK(!DynIsDigested(&idle));
	CHECK(unpacks_to(&idle, pack(&idle, value), value));
}

static void
packed_rows_are_unpacked_when_loaded(void)
{
	DynDictionary dictionary = train();
	DynChunkFormat format = {.block_size = 1024};
	DynVersion *versions = SampleEvenKeys(500);
	DynChunkCursor *cursor;
	DynVersion version;
	Sample *sample;
	uint64 plain_size;

	/* Patches, and rows that would not shrink, stay as they are. */
	for (int i = 0; i < 500; i++)
	{
		versions[i].value = i % 10 == 1 ? LITERAL("tiny") : random_document();
		versions[i].tag = i % 10 == 2 ? DYN_VERSION_PATCH : DYN_TAG_FRESH;
	}
	plain_size = SampleBuild(versions, 500, format)->layout.filter_offset;
	format.dictionary = &dictionary;
	sample = SampleBuild(versions, 500, format);
	CHECK(sample->layout.filter_offset < plain_size / 2);
	SampleExpectScans(sample);

	cursor = SampleCursor(sample);
	sample->dictionary = NULL;
	CHECK(DynChunkCursorSeek(cursor, versions[50].key, &version) == DYN_CURSOR_OK);
	CHECK(DynChunkCursorLoad(cursor, &version) == DYN_CURSOR_GONE);
	sample->dictionary = &dictionary;
	SampleExpect(sample, cursor, 50, DYN_CURSOR_OK, &version);
}

int
main(void)
{
	RUN(values_shrink_and_come_back);
	RUN(damage_is_survived);
	RUN(the_digest_least_lately_used_is_dropped);
	RUN(packed_rows_are_unpacked_when_loaded);
	return UnitFinish();
}
