/*
 * driver.c
 *	  Runs libFuzzer inside a single-user server.
 *
 * So the decoders have real pages, types and errors to work with.
 */
#include "postgres.h"

#include <sanitizer/asan_interface.h>
#include <signal.h>

#include "access/xact.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/resowner.h"

#include "test/fuzz/fuzz.h"

#define PART_SIZE_WIDTH 2
#define MAX_ARGUMENTS 1000

/* libFuzzer has no header for C. */
extern int LLVMFuzzerRunDriver(int *argc, char ***argv,
							   int (*callback)(const uint8 *data, size_t size));
extern size_t LLVMFuzzerMutate(uint8 *data, size_t size, size_t max_size);
extern size_t LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t max_size,
									  unsigned int seed);

static const Fuzzer *const fuzzers[] = {&chunk_fuzzer, &journal_fuzzer, &key_fuzzer,
										&manifest_fuzzer, &option_fuzzer};
static const Fuzzer *fuzzer;

static const char *seed_folder;
static DynBuffer seed_bytes;
static int nseeds;

PG_FUNCTION_INFO_V1(fuzz);

/* A part that claims too much takes what is left. */
static int
split_parts(DynSlice bytes, DynSlice *parts)
{
	DynByteReader reader = DynMakeByteReader(bytes);
	int count = 0;

	while (count < FUZZ_MAX_PARTS && DynBytesLeft(&reader) >= PART_SIZE_WIDTH)
	{
		size_t size = DynGetFixed(&reader, PART_SIZE_WIDTH);

		parts[count++] = DynGetBytes(&reader, Min(size, DynBytesLeft(&reader)));
	}
	return count;
}

/* Mostly changes one part. Now and then it drops or repeats one. */
size_t
LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t max_size, unsigned int seed)
{
	static uint8 changed[PG_UINT16_MAX];
	DynSlice parts[FUZZ_MAX_PARTS];
	int count = split_parts(DynMakeSlice(data, size), parts);
	uint64 choice = DynMixHash(seed) >> 32;
	DynSlice part;
	size_t start;
	size_t end;
	size_t new_size;

	if (count == 0 || size >= max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	part = parts[seed % count];
	start = part.data - data;
	end = start + part.size;

	if (choice % 32 == 0)
	{
		memmove(data + start - PART_SIZE_WIDTH, data + end, size - end);
		return size - part.size - PART_SIZE_WIDTH;
	}
	if (choice % 32 == 1 && size + PART_SIZE_WIDTH + part.size <= max_size)
	{
		memmove(data + end, data + start - PART_SIZE_WIDTH,
				size - start + PART_SIZE_WIDTH);
		return size + PART_SIZE_WIDTH + part.size;
	}

	memcpy(changed, part.data, part.size);
	new_size = LLVMFuzzerMutate(changed, part.size,
								Min(sizeof(changed), max_size - size + part.size));
	memmove(data + start + new_size, data + end, size - end);
	memcpy(data + start, changed, new_size);
	DynStoreFixed(data + start - PART_SIZE_WIDTH, new_size, PART_SIZE_WIDTH);
	return size - part.size + new_size;
}

static bool
decode(DynSlice bytes)
{
	DynSlice parts[FUZZ_MAX_PARTS];
	int count = split_parts(bytes, parts);
	FuzzInput input = {0};

	if (count == 0)
		return false;
	input.header = DynMakeByteReader(parts[0]);
	for (; input.count < count - 1; input.count++)
		input.parts[input.count] = DynCopySlice(parts[input.count + 1]);
	return fuzzer->decoders[DynGetByte(&input.header) % fuzzer->ndecoders](&input);
}

/* In a subtransaction, which lets go of whatever an error leaves locked. */
static bool
try_input(DynSlice bytes, bool may_raise)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile bool is_sound = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(fuzz_context);
	PG_TRY();
	{
		is_sound = decode(bytes);
	}
	PG_CATCH();
	{
		int code = geterrcode();

		if (!may_raise || (code != ERRCODE_DATA_CORRUPTED &&
						   (fuzzer->expects == NULL || !fuzzer->expects(code))))
		{
			EmitErrorReport();
			CHECK(!"an unexpected error");
		}
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	MemoryContextReset(fuzz_context);
	UnitFreeAll();
	return is_sound;
}

static int
test_input(const uint8 *data, size_t size)
{
	(void) try_input(DynMakeSlice(data, size), true);
	return 0;
}

void
FuzzTouch(DynSlice bytes)
{
	const volatile uint8 *forbidden =
		__asan_region_is_poisoned(unconstify(uint8 *, bytes.data), bytes.size);

	/* Has ASan make the report. */
	if (forbidden != NULL)
		(void) *forbidden;
	CHECK(forbidden == NULL && (bytes.data != NULL || bytes.size == 0));
}

void
FuzzBeginSeed(FuzzDecoder decoder)
{
	int number = 0;

	while (fuzzer->decoders[number] != decoder)
		number++;
	seed_bytes.size = 0;
	DynPutFixed(&seed_bytes, 0, PART_SIZE_WIDTH);
	FuzzAddParameter(number, 1);
}

void
FuzzAddParameter(uint64 value, int width)
{
	DynPutFixed(&seed_bytes, value, width);
	DynStoreFixed(seed_bytes.data, seed_bytes.size - PART_SIZE_WIDTH, PART_SIZE_WIDTH);
}

void
FuzzAddPart(DynSlice part)
{
	CHECK(part.size <= PG_UINT16_MAX);
	DynPutFixed(&seed_bytes, part.size, PART_SIZE_WIDTH);
	DynPutBytes(&seed_bytes, part.data, part.size);
}

void
FuzzSaveSeed(void)
{
	FILE *file = fopen(psprintf("%s/%d", seed_folder, ++nseeds), "wb");

	CHECK(file != NULL && fwrite(seed_bytes.data, seed_bytes.size, 1, file) == 1 &&
		  fclose(file) == 0);
	if (!try_input(DynBufferSlice(&seed_bytes), false))
		elog(ERROR, "seed %d of decoder %d is refused", nseeds,
			 seed_bytes.data[PART_SIZE_WIDTH]);
}

/* fuzz(name, folder for the seeds, libFuzzer's arguments). It ends the process. */
Datum
fuzz(PG_FUNCTION_ARGS)
{
	static char *arguments[MAX_ARGUMENTS] = {"fuzz"};
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	char *words = text_to_cstring(PG_GETARG_TEXT_PP(2));
	char **argv = arguments;
	int argc = 1;

	for (size_t i = 0; i < lengthof(fuzzers); i++)
	{
		if (strcmp(fuzzers[i]->name, name) == 0)
			fuzzer = fuzzers[i];
	}
	if (fuzzer == NULL)
		elog(ERROR, "there is no fuzzer \"%s\"", name);
	for (char *word = strtok(words, " "); word != NULL && argc < MAX_ARGUMENTS - 1;
		 word = strtok(NULL, " "))
		arguments[argc++] = word;

	fuzz_context =
		AllocSetContextCreate(CurrentMemoryContext, "fuzz", ALLOCSET_DEFAULT_SIZES);
	seed_folder = text_to_cstring(PG_GETARG_TEXT_PP(1));
	DynBufferInit(&seed_bytes);
	fuzzer->prepare();

	/* libFuzzer takes only the signals that have no handler. */
	(void) signal(SIGALRM, SIG_DFL);
	(void) signal(SIGINT, SIG_DFL);
	(void) signal(SIGTERM, SIG_DFL);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&argc, &argv, test_input));
}
