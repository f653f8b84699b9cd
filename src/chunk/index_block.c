/*
 * index_block.c
 *	  Writes and searches index blocks.
 *
 * An index block is a count (4 bytes), count + 1 slots, and the separators. A
 * slot says where a child starts in the chunk (8) and where its separator
 * starts among the separators (4); the next slot says where both end.
 * The root puts a magic (4), a format version (2) and a chunk kind (2) first.
 */
#include "postgres.h"

#include "src/chunk/index_block.h"

#define ROOT_MAGIC 0x434E5944 /* "DYNC" */
#define FORMAT_VERSION 1

#define OFFSET_WIDTH 8
#define SEPARATOR_START_WIDTH 4
#define SLOT_SIZE (OFFSET_WIDTH + SEPARATOR_START_WIDTH)

#define INDEX_BLOCK_SIZE 2048

/* Keeps the root small beside the index when separators are long. */
#define MIN_CHILDREN 8

typedef struct Child
{
	uint64 offset;
	size_t separator_start;
} Child;

void
DynIndexLevelInit(DynIndexLevel *level)
{
	DynBufferInit(&level->children);
	DynBufferInit(&level->separators);
}

void
DynIndexLevelAdd(DynIndexLevel *level, DynSlice separator, uint64 offset)
{
	Child child = {offset, level->separators.size};

	DynPutBytes(&level->children, &child, sizeof(child));
	DynPutBytes(&level->separators, separator.data, separator.size);
}

size_t
DynIndexLevelCount(const DynIndexLevel *level)
{
	return level->children.size / sizeof(Child);
}

/* Adds the entry that marks the level's end, and returns the number before it. */
static size_t
close_level(DynIndexLevel *level, uint64 end)
{
	DynIndexLevelAdd(level, DynMakeSlice(NULL, 0), end);
	return DynIndexLevelCount(level) - 1;
}

static const Child *
level_children(const DynIndexLevel *level)
{
	return (const Child *) level->children.data;
}

/* The separators of "count" children, end to end. */
static DynSlice
level_separators(const DynIndexLevel *level, size_t first, size_t count)
{
	const Child *children = level_children(level) + first;

	return DynMakeSlice(level->separators.data + children[0].separator_start,
						children[count].separator_start - children[0].separator_start);
}

static void
put_index(DynBuffer *block, const DynIndexLevel *level, size_t first, size_t count)
{
	const Child *children = level_children(level) + first;
	DynSlice separators = level_separators(level, first, count);

	DynPutFixed(block, count, sizeof(uint32));
	for (size_t i = 0; i <= count; i++)
	{
		DynPutFixed(block, children[i].offset, OFFSET_WIDTH);
		DynPutFixed(block, children[i].separator_start - children[0].separator_start,
					SEPARATOR_START_WIDTH);
	}
	DynPutBytes(block, separators.data, separators.size);
}

static bool
fills_block(const DynIndexLevel *level, size_t first, size_t count)
{
	return count >= MIN_CHILDREN &&
		   count * SLOT_SIZE + level_separators(level, first, count).size >=
			   INDEX_BLOCK_SIZE;
}

void
DynWriteIndexBlocks(DynBlockWriter *writer, DynIndexLevel *level, DynIndexLevel *parent)
{
	size_t total = close_level(level, writer->offset);
	size_t first = 0;
	DynBuffer block;

	DynBufferInit(&block);
	while (first < total)
	{
		size_t count = 1;

		while (first + count < total && !fills_block(level, first, count))
			count++;
		DynIndexLevelAdd(parent, level_separators(level, first, 1), writer->offset);
		block.size = 0;
		put_index(&block, level, first, count);
		DynWritePlainBlock(writer, DynBufferSlice(&block));
		first += count;
	}
	DynBufferFree(&block);
}

void
DynWriteRootBlock(DynBlockWriter *writer, DynChunkKind kind, DynIndexLevel *level,
				  uint64 end)
{
	size_t count = close_level(level, end);
	DynBuffer block;

	DynBufferInit(&block);
	DynPutFixed(&block, ROOT_MAGIC, sizeof(uint32));
	DynPutFixed(&block, FORMAT_VERSION, sizeof(uint16));
	DynPutFixed(&block, kind, sizeof(uint16));
	put_index(&block, level, 0, count);
	DynWritePlainBlock(writer, DynBufferSlice(&block));
	DynBufferFree(&block);
}

const char *
DynIndexBlockOpen(DynIndexBlock *index, DynSlice bytes)
{
	DynByteReader reader = DynMakeByteReader(bytes);

	index->count = (uint32) DynGetFixed(&reader, sizeof(uint32));
	index->slots = DynGetBytes(&reader, ((uint64) index->count + 1) * SLOT_SIZE).data;
	index->separators = DynGetBytes(&reader, DynBytesLeft(&reader));
	return reader.failed || index->count == 0 ? "index block has an invalid entry count"
											  : NULL;
}

const char *
DynRootBlockOpen(DynIndexBlock *index, DynChunkKind kind, DynSlice bytes)
{
	DynByteReader reader = DynMakeByteReader(bytes);

	if (DynGetFixed(&reader, sizeof(uint32)) != ROOT_MAGIC)
		return "root block has the wrong magic number";
	if (DynGetFixed(&reader, sizeof(uint16)) != FORMAT_VERSION)
		return "chunk has an unknown format version";
	if (DynGetFixed(&reader, sizeof(uint16)) != kind)
		return "chunk is of an unknown kind";
	return DynIndexBlockOpen(index, DynGetBytes(&reader, DynBytesLeft(&reader)));
}

static inline size_t
separator_start(const DynIndexBlock *index, uint32 child)
{
	return DynLoadFixed(index->slots + (size_t) child * SLOT_SIZE + OFFSET_WIDTH,
						SEPARATOR_START_WIDTH);
}

bool
DynIndexBlockFind(const DynIndexBlock *index, DynSlice key, uint32 *child)
{
	uint32 low = 0;
	uint32 high = index->count;

	while (high - low > 1)
	{
		uint32 middle = low + (high - low) / 2;
		size_t start = separator_start(index, middle);
		size_t end = separator_start(index, middle + 1);

		if (unlikely(start > end || end > index->separators.size))
			return false;
		if (DynSliceCompare(DynMakeSlice(index->separators.data + start, end - start),
							key) <= 0)
			low = middle;
		else
			high = middle;
	}
	*child = low;
	return true;
}

uint64
DynIndexBlockOffset(const DynIndexBlock *index, uint32 child)
{
	Assert(child <= index->count);
	return DynLoadFixed(index->slots + (size_t) child * SLOT_SIZE, OFFSET_WIDTH);
}
