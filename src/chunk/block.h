/*
 * block.h
 *	  The envelope of every block of a chunk: codec, size and checksum.
 */
#ifndef DYN_BLOCK_H
#define DYN_BLOCK_H

#include "src/runtime/types.h"

typedef enum DynCodec
{
	DYN_CODEC_NONE = 0,
	DYN_CODEC_LZ4 = 1,
	DYN_CODEC_ZSTD = 2
} DynCodec;

/* Lets salvage tell blocks apart without an index. Stored beside the codec. */
typedef enum DynBlockRole
{
	DYN_BLOCK_PLAIN = 0,
	DYN_BLOCK_OF_COLUMNS = 1, /* any other block of a stripe, and a chunk's summary */
	DYN_BLOCK_STRIPE_FOOTER = 2
} DynBlockRole;

#define DYN_BLOCK_ROLE_SHIFT 4

/* The stored bytes of one block within its chunk. */
typedef struct DynBlockRef
{
	uint64 offset;
	uint32 size;
} DynBlockRef;

/*
 * Checks and decompresses the block that was stored at "offset", replacing the
 * contents of "decoded". Returns NULL, or a phrase that says what is wrong.
 */
extern const char *DynDecodeBlock(DynSlice stored, uint64 offset, DynBuffer *decoded);

static inline DynBlockRole
DynRoleOfBlock(DynSlice stored)
{
	return (DynBlockRole) (stored.data[0] >> DYN_BLOCK_ROLE_SHIFT);
}

/* Replaces "bytes" with a part of a chunk, with zeroes for what cannot be read. */
typedef void (*DynChunkRead)(void *arg, uint64 offset, size_t size, DynBuffer *bytes);

/* The stored size of the block at "offset", or 0 if no sound one starts there. */
extern size_t DynMeasureBlock(DynChunkRead read, void *arg, uint64 offset, uint64 end,
							  DynBuffer *scratch);

#endif /* DYN_BLOCK_H */
