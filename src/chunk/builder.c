/*
 * builder.c
 *	  Writes a row chunk: data blocks, index blocks, the key filter and the root.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/chunk/index_block.h"
#include "src/chunk/row_block.h"

struct DynChunkBuilder
{
	DynChunkFormat format;
	DynBlockWriter writer;
	DynRowBlockBuilder block;
	DynIndexLevel data_blocks;
	DynBuffer last_key;
	DynBuffer hashes; /* a uint64 for each distinct key */
};

DynChunkBuilder *
DynChunkBuilderCreate(const DynChunkFormat *format, DynChunkSink sink, void *arg)
{
	DynChunkBuilder *builder = palloc(sizeof(DynChunkBuilder));

	builder->format = *format;
	DynBlockWriterInit(&builder->writer, sink, arg);
	DynRowBlockBuilderInit(&builder->block);
	DynIndexLevelInit(&builder->data_blocks);
	DynBufferInit(&builder->last_key);
	DynBufferInit(&builder->hashes);
	return builder;
}

static void
write_data(DynChunkBuilder *builder, DynSlice bytes)
{
	DynBlockWriterAppend(&builder->writer, bytes, builder->format.codec,
						 builder->format.level);
}

static void
end_block(DynChunkBuilder *builder)
{
	if (builder->block.count == 0)
		return;
	write_data(builder, DynRowBlockFinish(&builder->block));
	DynBlockWriterEnd(&builder->writer);
}

/*
 * Indexes a block that starts with last_key. Its separator is the shortest
 * prefix that is above the key before. If the two keys are equal, that takes
 * the whole key and a zero byte, which sends a seek to where the key begins.
 */
static void
index_block(DynChunkBuilder *builder, size_t shared)
{
	*DynBufferReserve(&builder->last_key, 1) = 0;
	DynIndexLevelAdd(&builder->data_blocks,
					 DynMakeSlice(builder->last_key.data, shared + 1),
					 builder->writer.offset);
}

void
DynChunkBuilderAdd(DynChunkBuilder *builder, const DynVersion *version)
{
	DynRowBlockBuilder *block = &builder->block;
	DynSlice key = version->key;
	size_t shared = DynCommonPrefix(DynBufferSlice(&builder->last_key), key);

	/* A large value gets its own block, so that its neighbors are cheap to read. */
	bool alone = version->value.size >= builder->format.block_size;

	Assert(key.size > 0 && key.size <= DYN_MAX_KEY_SIZE);
	Assert(version->value.size <= DYN_MAX_ROW_SIZE);
	Assert((version->tag & ~DYN_TAG_MASK) == 0);

	if (shared < builder->last_key.size &&
		(shared == key.size || key.data[shared] < builder->last_key.data[shared]))
		elog(ERROR, "keys were added to a chunk out of order");
	if (shared < key.size)
	{
		uint64 hash = DynHashKey(key);

		DynPutBytes(&builder->hashes, &hash, sizeof(hash));
		builder->last_key.size = shared;
		DynPutBytes(&builder->last_key, key.data + shared, key.size - shared);
	}

	if (alone)
		end_block(builder);
	if (block->count == 0)
		index_block(builder, shared);
	DynRowBlockStartEntry(block, version, shared);
	if (alone)
	{
		write_data(builder, DynBufferSlice(&block->bytes));
		write_data(builder, version->value);
		block->bytes.size = 0;
	}
	else
		DynPutBytes(&block->bytes, version->value.data, version->value.size);
	if (alone || block->bytes.size >= builder->format.block_size)
		end_block(builder);
}

void
DynChunkBuilderFinish(DynChunkBuilder *builder, DynChunkLayout *layout)
{
	DynBlockWriter *writer = &builder->writer;
	DynIndexLevel index_blocks;

	Assert(builder->hashes.size > 0);
	end_block(builder);
	layout->data_blocks = DynIndexLevelCount(&builder->data_blocks);

	DynIndexLevelInit(&index_blocks);
	DynWriteIndexBlocks(writer, &builder->data_blocks, &index_blocks);

	layout->filter_offset = writer->offset;
	layout->filter_blocks = DynWriteFilter(writer, (const uint64 *) builder->hashes.data,
										   builder->hashes.size / sizeof(uint64));

	layout->root_offset = writer->offset;
	DynWriteRootBlock(writer, &index_blocks, layout->filter_offset);
	layout->size = writer->offset;
}
