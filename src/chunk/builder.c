/*
 * builder.c
 *	  Writes a chunk: data and index blocks, or stripes; then the key filter and the root.
 */
#include "postgres.h"

#include "src/chunk/column_writer.h"
#include "src/chunk/filter.h"
#include "src/chunk/index_block.h"
#include "src/chunk/row_block.h"

struct DynChunkBuilder
{
	DynChunkFormat format;
	DynBlockWriter writer;
	DynBuffer last_key;
	DynBuffer hashes; /* a uint64 for each distinct key */

	DynColumnWriter *columns; /* or else the rest */
	DynRowBlockBuilder block;
	DynIndexLevel data_blocks;
	DynBuffer packed;
};

DynChunkBuilder *
DynChunkBuilderCreate(const DynChunkFormat *format, DynChunkSink sink, void *arg)
{
	DynChunkBuilder *builder = palloc0(sizeof(DynChunkBuilder));

	builder->format = *format;
	DynBlockWriterInit(&builder->writer, sink, arg);
	DynRowBlockBuilderInit(&builder->block);
	DynIndexLevelInit(&builder->data_blocks);
	DynBufferInit(&builder->last_key);
	DynBufferInit(&builder->hashes);
	DynBufferInit(&builder->packed);
	if (format->kind == DYN_CHUNK_COLUMNS)
		builder->columns = DynColumnWriterCreate(&builder->format, &builder->writer);
	return builder;
}

static void
write_data(DynChunkBuilder *builder, DynSlice bytes)
{
	bool has_packed_rows = builder->block.dictionary != 0;

	DynBlockWriterAppend(&builder->writer, bytes,
						 has_packed_rows ? DYN_CODEC_NONE : builder->format.codec,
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

static void
add_to_block(DynChunkBuilder *builder, DynVersion version, size_t shared)
{
	const DynDictionary *dictionary = builder->format.dictionary;
	DynRowBlockBuilder *block = &builder->block;
	uint64 packed_with = 0;
	bool alone;

	builder->packed.size = 0;
	if (dictionary != NULL && DynTagKind(version.tag) == DYN_VERSION_ROW &&
		DynPack(dictionary, version.value, version.value.size, &builder->packed))
	{
		version.value = DynBufferSlice(&builder->packed);
		packed_with = dictionary->id;
	}

	/* A large value gets its own block, so that its neighbors are cheap to read. */
	alone = version.value.size >= builder->format.block_size;
	if (alone)
		end_block(builder);
	if (block->count == 0)
		index_block(builder, shared);
	DynRowBlockStartEntry(block, &version, shared, packed_with);
	if (alone)
	{
		write_data(builder, DynBufferSlice(&block->bytes));
		write_data(builder, version.value);
		block->bytes.size = 0;
	}
	else
		DynPutBytes(&block->bytes, version.value.data, version.value.size);
	if (alone || block->bytes.size >= builder->format.block_size)
		end_block(builder);
}

void
DynChunkBuilderAdd(DynChunkBuilder *builder, const DynVersion *version)
{
	DynSlice key = version->key;
	size_t shared = DynCommonPrefix(DynBufferSlice(&builder->last_key), key);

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

	if (builder->columns != NULL)
		DynColumnWriterAdd(builder->columns, version, shared);
	else
		add_to_block(builder, *version, shared);
}

void
DynChunkBuilderFinish(DynChunkBuilder *builder, DynChunkLayout *layout)
{
	DynBlockWriter *writer = &builder->writer;
	DynIndexLevel root;

	Assert(builder->hashes.size > 0);
	DynIndexLevelInit(&root);
	if (builder->columns != NULL)
		layout->data_blocks = DynColumnWriterFinish(builder->columns, &root);
	else
	{
		end_block(builder);
		layout->data_blocks = DynIndexLevelCount(&builder->data_blocks);
		DynWriteIndexBlocks(writer, &builder->data_blocks, &root);
	}

	writer->role = DYN_BLOCK_PLAIN;
	layout->kind = builder->format.kind;
	layout->filter_offset = writer->offset;
	layout->filter_blocks = DynWriteFilter(writer, (const uint64 *) builder->hashes.data,
										   builder->hashes.size / sizeof(uint64));

	layout->root_offset = writer->offset;
	DynWriteRootBlock(writer, layout->kind, &root, layout->filter_offset);
	layout->size = writer->offset;
	layout->decoded_size = writer->decoded;
}
