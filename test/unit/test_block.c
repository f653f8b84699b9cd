/*
 * test_block.c
 *	  The envelope of a block: codecs, frames and the checksum.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/chunk/block_writer.h"
#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

#define MEGABYTE ((size_t) 1024 * 1024)

static DynSlice
random_plain(size_t size, int alphabet)
{
	uint8 *bytes = palloc(size);

	UnitRandomFill(bytes, size, alphabet);
	return DynMakeSlice(bytes, size);
}

/* The block as stored at offset 0. */
static DynBuffer
store(DynSlice plain, DynCodec codec)
{
	DynBuffer stored;
	DynBlockWriter writer;

	DynBufferInit(&stored);
	DynBlockWriterInit(&writer, SampleSink, &stored);
	DynBlockWriterAppend(&writer, plain, codec, 3);
	DynBlockWriterEnd(&writer);
	return stored;
}

/* Decodes from a copy with no slack. Whatever is accepted must equal "plain". */
static bool
decodes(const DynBuffer *stored, size_t size, uint64 offset, const DynSlice *plain)
{
	uint8 *exact = memcpy(palloc(size), stored->data, size);
	DynBuffer decoded;
	bool sound;

	DynBufferInit(&decoded);
	sound = DynDecodeBlock(DynMakeSlice(exact, size), offset, &decoded) == NULL;
	CHECK(!sound || plain == NULL || DynSliceEqual(DynBufferSlice(&decoded), *plain));
	DynBufferFree(&decoded);
	pfree(exact);
	return sound;
}

static void
blocks_read_back_around_frame_boundaries(void)
{
	static const size_t sizes[] = {1, 63, 64, 5000, MEGABYTE, MEGABYTE + 1, 2 * MEGABYTE};

	for (size_t i = 0; i < lengthof(sizes); i++)
	{
		DynSlice plain = random_plain(sizes[i], 2);

		for (DynCodec codec = DYN_CODEC_NONE; codec <= DYN_CODEC_ZSTD; codec++)
		{
			DynBuffer stored = store(plain, codec);

			CHECK(decodes(&stored, stored.size, 0, &plain));
		}
	}
}

static void
compression_is_used_only_where_it_pays(void)
{
	for (DynCodec codec = DYN_CODEC_LZ4; codec <= DYN_CODEC_ZSTD; codec++)
	{
		DynBuffer noise = store(random_plain(4096, 256), codec);
		DynBuffer uniform = store(random_plain(4096, 1), codec);

		CHECK(noise.data[0] == DYN_CODEC_NONE && noise.size == 4096 + DYN_BLOCK_OVERHEAD);
		CHECK(uniform.data[0] == codec && uniform.size < 100);
	}
}

static void
every_flipped_bit_cut_and_move_is_noticed(void)
{
	DynSlice plain = random_plain(600, 2);

	for (DynCodec codec = DYN_CODEC_NONE; codec <= DYN_CODEC_ZSTD; codec++)
	{
		DynBuffer stored = store(plain, codec);

		for (size_t bit = 0; bit < stored.size * 8; bit++)
		{
			stored.data[bit / 8] ^= 1 << (bit % 8);
			CHECK(!decodes(&stored, stored.size, 0, &plain));
			stored.data[bit / 8] ^= 1 << (bit % 8);
		}
		for (size_t size = 0; size < stored.size; size++)
			CHECK(!decodes(&stored, size, 0, &plain));
		for (int bit = 0; bit < 64; bit++)
			CHECK(!decodes(&stored, stored.size, UINT64CONST(1) << bit, &plain));
		CHECK(decodes(&stored, stored.size, 0, &plain));
	}
}

static void
damage_under_a_valid_checksum_is_survived(void)
{
	int accepted = 0;
	int rounds = 6000;

	for (int round = 0; round < rounds; round++)
	{
		DynSlice plain = random_plain(64 + UnitRandomBelow(500), 2);
		DynBuffer stored = store(plain, (DynCodec) (round % (DYN_CODEC_ZSTD + 1)));
		size_t frame_size = stored.size - DYN_CHECKSUM_SIZE;
		size_t at = UnitRandomBelow(round % 2 ? frame_size : DYN_FRAME_HEADER_SIZE);

		stored.data[at] = (uint8) UnitRandomMagnitude();
		DynStoreFixed(stored.data + frame_size, XXH3_64bits(stored.data, frame_size),
					  DYN_CHECKSUM_SIZE);
		accepted += decodes(&stored, stored.size, 0, NULL);
		UnitFreeAll();
	}
	CHECK(accepted > rounds / 10 && accepted < rounds * 9 / 10);
}

int
main(void)
{
	RUN(blocks_read_back_around_frame_boundaries);
	RUN(compression_is_used_only_where_it_pays);
	RUN(every_flipped_bit_cut_and_move_is_noticed);
	RUN(damage_under_a_valid_checksum_is_survived);
	return UnitFinish();
}
