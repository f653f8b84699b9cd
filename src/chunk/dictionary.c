/*
 * dictionary.c
 *	  Trains zstd dictionaries, and compresses single values with them.
 *
 * A packed value is a zstd frame without its magic number.
 */
#include "postgres.h"

#include <zdict.h>

#include "src/chunk/codec.h"
#include "src/chunk/dictionary.h"

#define MAGIC_SIZE 4

#define MAX_SAMPLE_SIZE ((size_t) 16 * 1024)
#define MAX_DICTIONARY_SIZE ((size_t) 64 * 1024)
#define SAMPLED_PER_DICTIONARY_BYTE 16

/* A dictionary does nothing for more, and this bounds the time between interrupts. */
#define MAX_PACKED_VALUE ((size_t) 1024 * 1024)

#define KEPT_FOR_PACKING 4
#define KEPT_FOR_UNPACKING 32

/* Digests last as long as the process, so that no error can leak them. */
typedef struct Digest
{
	uint64 owner;
	uint64 id;
	int level; /* 0 in one for unpacking */
	uint64 last_use;
	void *state;
} Digest;

static Digest packers[KEPT_FOR_PACKING];
static Digest unpackers[KEPT_FOR_UNPACKING];
static uint64 uses;

/* The digest or, if "state" is then another's or NULL, the one that it should replace. */
static bool
find_digest(Digest *digests, int count, const DynDictionary *dictionary, int level,
			Digest **found)
{
	*found = digests;
	for (Digest *digest = digests; digest < digests + count; digest++)
	{
		if (digest->id == dictionary->id && digest->owner == dictionary->owner &&
			digest->level == level && digest->state != NULL)
		{
			digest->last_use = ++uses;
			*found = digest;
			return true;
		}
		if (digest->last_use < (*found)->last_use)
			*found = digest;
	}
	return false;
}

static const ZSTD_CDict *
digest_for_packing(const DynDictionary *dictionary)
{
	Digest *digest;

	if (!find_digest(packers, KEPT_FOR_PACKING, dictionary, dictionary->level, &digest))
	{
		ZSTD_freeCDict(digest->state);
		*digest = (Digest){dictionary->owner, dictionary->id, dictionary->level, ++uses,
						   ZSTD_createCDict(dictionary->bytes.data,
											dictionary->bytes.size, dictionary->level)};
	}
	return digest->state;
}

/* NULL if the bytes are no dictionary. */
static const ZSTD_DDict *
digest_for_unpacking(const DynDictionary *dictionary)
{
	Digest *digest;

	if (!find_digest(unpackers, KEPT_FOR_UNPACKING, dictionary, 0, &digest))
	{
		ZSTD_freeDDict(digest->state);
		*digest =
			(Digest){dictionary->owner, dictionary->id, 0, ++uses,
					 ZSTD_createDDict(dictionary->bytes.data, dictionary->bytes.size)};
	}
	return digest->state;
}

bool
DynIsDigested(const DynDictionary *dictionary)
{
	Digest *digest;

	return find_digest(unpackers, KEPT_FOR_UNPACKING, dictionary, 0, &digest);
}

bool
DynPack(const DynDictionary *dictionary, DynSlice value, size_t limit, DynBuffer *packed)
{
	const ZSTD_CDict *digest = digest_for_packing(dictionary);
	size_t bound = ZSTD_compressBound(value.size);
	ZSTD_CCtx *context = DynZstdCompressor();
	uint8 *target;
	size_t size;

	if (digest == NULL || value.size > MAX_PACKED_VALUE)
		return false;
	target = DynBufferReserve(packed, bound);
	(void) ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	(void) ZSTD_CCtx_setParameter(context, ZSTD_c_dictIDFlag, 0);
	(void) ZSTD_CCtx_refCDict(context, digest);
	size = ZSTD_compress2(context, target, bound, value.data, value.size);
	(void) ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	if (ZSTD_isError(size))
		elog(ERROR, "zstd compression failed: %s", ZSTD_getErrorName(size));

	size -= MAGIC_SIZE;
	if (size >= limit)
		return false;
	memmove(target, target + MAGIC_SIZE, size);
	packed->size += size;
	return true;
}

bool
DynUnpack(const DynDictionary *dictionary, DynSlice packed, DynBuffer *value)
{
	const ZSTD_DDict *digest = digest_for_unpacking(dictionary);
	size_t frame_size = MAGIC_SIZE + packed.size;
	uint8 *frame = palloc(frame_size);
	unsigned long long size;
	bool is_sound;

	DynStoreFixed(frame, ZSTD_MAGICNUMBER, MAGIC_SIZE);
	memcpy(frame + MAGIC_SIZE, packed.data, packed.size);
	size = ZSTD_getFrameContentSize(frame, frame_size);
	is_sound =
		digest != NULL && size <= MAX_PACKED_VALUE &&
		ZSTD_decompress_usingDDict(DynZstdDecompressor(), DynBufferReserve(value, size),
								   size, frame, frame_size, digest) == size;
	pfree(frame);
	if (is_sound)
		value->size += size;
	return is_sound;
}

void
DynSamplesInit(DynSamples *samples)
{
	DynBufferInit(&samples->bytes);
	DynBufferInit(&samples->sizes);
}

void
DynSamplesAdd(DynSamples *samples, DynSlice value)
{
	size_t size = Min(value.size, MAX_SAMPLE_SIZE);

	DynPutBytes(&samples->bytes, value.data, size);
	DynPutBytes(&samples->sizes, &size, sizeof(size));
}

static size_t
count_samples(const DynSamples *samples)
{
	return samples->sizes.size / sizeof(size_t);
}

DynSlice
DynTrainDictionary(const DynSamples *samples)
{
	size_t capacity =
		Min(samples->bytes.size / SAMPLED_PER_DICTIONARY_BYTE, MAX_DICTIONARY_SIZE);
	uint8 *bytes = palloc(capacity);
	size_t size = ZDICT_trainFromBuffer(bytes, capacity, samples->bytes.data,
										(const size_t *) samples->sizes.data,
										(unsigned) count_samples(samples));

	return DynMakeSlice(bytes, ZDICT_isError(size) ? 0 : size);
}

uint64
DynPackedSize(const DynSamples *samples, const DynDictionary *dictionary)
{
	const size_t *sizes = (const size_t *) samples->sizes.data;
	size_t start = 0;
	uint64 total = 0;
	DynBuffer packed;

	DynBufferInit(&packed);
	for (size_t i = 0; i < count_samples(samples); start += sizes[i++])
	{
		DynSlice value = DynMakeSlice(samples->bytes.data + start, sizes[i]);

		packed.size = 0;
		total +=
			DynPack(dictionary, value, value.size, &packed) ? packed.size : value.size;
	}
	DynBufferFree(&packed);
	return total;
}

uint64
DynBlockedSize(const DynSamples *samples, DynCodec codec, int level, uint32 block_size)
{
	const size_t *sizes = (const size_t *) samples->sizes.data;
	size_t start = 0;
	size_t end = 0;
	uint64 total = 0;
	DynBuffer block;

	DynBufferInit(&block);
	for (size_t i = 0; i < count_samples(samples); i++)
	{
		end += sizes[i];
		if (end - start < block_size && i + 1 < count_samples(samples))
			continue;
		block.size = 0;
		(void) DynCompress(
			codec, level, DynMakeSlice(samples->bytes.data + start, end - start), &block);
		total += block.size;
		start = end;
	}
	DynBufferFree(&block);
	return total;
}
