/*
 * hunk.c
 *	  Moves a row's long values into a hunk chunk, and puts them back.
 *
 * A hunk is one block. If it decodes to fewer bytes than the value has, they are the id
 * of a dictionary (8) and the packed value.
 */
#include "postgres.h"

#include "src/chunk/block_writer.h"
#include "src/chunk/hunk.h"

struct DynHunkBuilder
{
	DynChunkFormat format;
	uint64 id;
	size_t least_limit; /* of the columns */
	DynBlockWriter writer;
	uint64 raw_bytes;

	DynBuffer list;
	DynBuffer rest;
	DynBuffer row;
	DynBuffer packed;
};

DynHunkBuilder *
DynHunkBuilderCreate(const DynChunkFormat *format, uint64 id, DynChunkSink sink,
					 void *arg)
{
	DynHunkBuilder *builder = palloc(sizeof(DynHunkBuilder));

	*builder = (DynHunkBuilder){.format = *format, .id = id, .least_limit = SIZE_MAX};
	for (int i = 0; format->shape != NULL && i < format->shape->ncolumns; i++)
	{
		size_t limit = format->shape->columns[i].max_inline_size;

		if (limit > 0)
			builder->least_limit = Min(builder->least_limit, limit);
	}
	DynBlockWriterInit(&builder->writer, sink, arg);
	DynBufferInit(&builder->list);
	DynBufferInit(&builder->rest);
	DynBufferInit(&builder->row);
	DynBufferInit(&builder->packed);
	return builder;
}

static bool
is_long(const DynColumnShape *column, DynSlice contents)
{
	return column->max_inline_size > 0 && contents.size > column->max_inline_size;
}

static bool
has_long_value(const DynShape *shape, DynSlice row)
{
	bool found = false;
	DynRowWalk walk;

	if (!DynStartWalk(&walk, shape, row))
		return false;
	for (int i = 0; i < walk.ncolumns; i++)
	{
		if (DynBitIsSet(walk.bitmap, i))
			found |=
				is_long(&shape->columns[i], DynWalkColumn(&walk, &shape->columns[i]));
	}
	return found && !walk.bytes.failed && DynBytesLeft(&walk.bytes) == 0;
}

static bool
pack(DynHunkBuilder *builder, DynSlice value)
{
	const DynDictionary *dictionary = builder->format.dictionary;

	if (dictionary == NULL || value.size <= sizeof(uint64))
		return false;
	builder->packed.size = 0;
	DynPutFixed(&builder->packed, dictionary->id, sizeof(uint64));
	return DynPack(dictionary, value, value.size - sizeof(uint64), &builder->packed);
}

static void
write_hunk(DynHunkBuilder *builder, int column, DynSlice value)
{
	DynBlockWriter *writer = &builder->writer;
	DynReference reference = {.column = column,
							  .size = (uint32) value.size,
							  .chunk = builder->id,
							  .block.offset = writer->offset};

	if (pack(builder, value))
		DynBlockWriterAppend(writer, DynBufferSlice(&builder->packed), DYN_CODEC_NONE, 0);
	else
		DynBlockWriterAppend(writer, value, builder->format.codec, builder->format.level);
	DynBlockWriterEnd(writer);
	reference.block.size = (uint32) (writer->offset - reference.block.offset);
	DynPutReference(&builder->list, &reference);
	builder->raw_bytes += value.size;
}

DynSlice
DynExtractHunks(DynHunkBuilder *builder, DynSlice row)
{
	const DynShape *shape = builder->format.shape;
	DynSlice plain = row;
	DynByteReader old;
	DynReference next;
	DynRowWalk walk;
	bool has_next;
	size_t bitmap;

	if (likely(row.size <= builder->least_limit))
		return row;
	old = DynMakeByteReader(DynTakeReferences(&plain));
	if (!has_long_value(shape, plain) || !DynStartWalk(&walk, shape, plain))
		return row;

	builder->list.size = builder->rest.size = builder->row.size = 0;
	bitmap = DynStartRow(&builder->rest, walk.ncolumns);
	has_next = DynGetReference(&old, &next);
	for (int i = 0; i < walk.ncolumns; i++)
	{
		DynSlice contents;

		for (; has_next && next.column <= i; has_next = DynGetReference(&old, &next))
			DynPutReference(&builder->list, &next);
		if (!DynBitIsSet(walk.bitmap, i))
			continue;
		contents = DynWalkColumn(&walk, &shape->columns[i]);
		if (is_long(&shape->columns[i], contents))
			write_hunk(builder, i, contents);
		else
		{
			DynSetBit(builder->rest.data + bitmap, i);
			DynPutColumn(&builder->rest, &shape->columns[i], contents);
		}
	}
	DynPutReferences(&builder->row, DynBufferSlice(&builder->list));
	DynPutBytes(&builder->row, builder->rest.data, builder->rest.size);
	return DynBufferSlice(&builder->row);
}

static void
describe_annex(const DynBlockWriter *writer, DynChunkKind kind, DynChunkLayout *layout)
{
	*layout = (DynChunkLayout){.kind = kind, .size = writer->offset};
}

uint64
DynHunkBuilderFinish(const DynHunkBuilder *builder, DynChunkLayout *layout)
{
	describe_annex(&builder->writer, DYN_CHUNK_HUNKS, layout);
	return builder->raw_bytes;
}

static void
append_to_buffer(void *arg, DynSlice bytes)
{
	DynPutBytes(arg, bytes.data, bytes.size);
}

DynSlice
DynBuildDictionaryChunk(DynSlice dictionary, DynChunkLayout *layout)
{
	DynBlockWriter writer;
	DynBuffer bytes;

	DynBufferInit(&bytes);
	DynBlockWriterInit(&writer, append_to_buffer, &bytes);
	DynWritePlainBlock(&writer, dictionary);
	describe_annex(&writer, DYN_CHUNK_DICTIONARY, layout);
	return DynBufferSlice(&bytes);
}

void
DynHunkResolverInit(DynHunkResolver *resolver, DynHunkFetch fetch,
					DynDictionaryFetch fetch_dictionary, void *arg)
{
	resolver->fetch = fetch;
	resolver->fetch_dictionary = fetch_dictionary;
	resolver->arg = arg;
	DynBufferInit(&resolver->kept);
	DynBufferInit(&resolver->wanted);
	DynBufferInit(&resolver->block);
	DynBufferInit(&resolver->row);
}

static DynCursorStatus
append_value(DynHunkResolver *resolver, const DynColumnShape *column,
			 const DynReference *reference)
{
	DynBuffer *row = &resolver->row;
	DynDictionary dictionary;
	DynByteReader block;
	uint64 id;
	size_t end;

	if (column->length >= 0 ||
		reference->size > DYN_MAX_ROW_SIZE - Min(row->size, DYN_MAX_ROW_SIZE))
		return DYN_CURSOR_DAMAGED;
	if (!resolver->fetch(resolver->arg, reference, &resolver->block))
		return DYN_CURSOR_GONE;
	if (resolver->block.size == reference->size)
	{
		DynPutColumn(row, column, DynBufferSlice(&resolver->block));
		return DYN_CURSOR_OK;
	}

	block = DynMakeByteReader(DynBufferSlice(&resolver->block));
	id = DynGetFixed(&block, sizeof(uint64));
	if (block.failed)
		return DYN_CURSOR_DAMAGED;
	if (!resolver->fetch_dictionary(resolver->arg, id, &dictionary))
		return DYN_CURSOR_GONE;
	DynPutVarlenaHeader(row, column->packable, reference->size);
	end = row->size + reference->size;
	return DynUnpack(&dictionary, DynGetBytes(&block, DynBytesLeft(&block)), row) &&
				   row->size == end
			   ? DYN_CURSOR_OK
			   : DYN_CURSOR_DAMAGED;
}

/* Appends the ordinary row, with the wanted values in their places. */
static DynCursorStatus
append_columns(DynHunkResolver *resolver, const DynShape *shape, DynSlice plain)
{
	DynByteReader wanted = DynMakeByteReader(DynBufferSlice(&resolver->wanted));
	DynReference next;
	bool has_next = DynGetReference(&wanted, &next);
	DynRowWalk walk;
	size_t bitmap;

	if (!DynStartWalk(&walk, shape, plain))
		return DYN_CURSOR_DAMAGED;
	bitmap = DynStartRow(&resolver->row, walk.ncolumns);
	for (int i = 0; i < walk.ncolumns; i++)
	{
		const DynColumnShape *column = &shape->columns[i];

		if (DynBitIsSet(walk.bitmap, i))
			DynPutColumn(&resolver->row, column, DynWalkColumn(&walk, column));
		else if (has_next && next.column == i)
		{
			DynCursorStatus status = append_value(resolver, column, &next);

			if (status != DYN_CURSOR_OK)
				return status;
			has_next = DynGetReference(&wanted, &next);
		}
		else
			continue;
		DynSetBit(resolver->row.data + bitmap, i);
	}
	return has_next || walk.bytes.failed || DynBytesLeft(&walk.bytes) > 0
			   ? DYN_CURSOR_DAMAGED
			   : DYN_CURSOR_OK;
}

DynCursorStatus
DynResolveHunks(DynHunkResolver *resolver, const DynShape *shape, DynHunkChooser choose,
				const void *choose_arg, DynSlice *row)
{
	DynSlice plain = *row;
	DynSlice references = DynTakeReferences(&plain);
	DynByteReader list = DynMakeByteReader(references);
	DynCursorStatus status = DYN_CURSOR_OK;
	DynReference reference;

	resolver->kept.size = resolver->wanted.size = resolver->row.size = 0;
	while (DynGetReference(&list, &reference))
	{
		DynHunkChoice choice =
			choose != NULL ? choose(choose_arg, &reference) : DYN_HUNK_FETCH;

		if (choice != DYN_HUNK_DROP)
			DynPutReference(choice == DYN_HUNK_KEEP ? &resolver->kept : &resolver->wanted,
							&reference);
	}
	if (list.failed || plain.size == 0)
		return DYN_CURSOR_DAMAGED;
	if (resolver->wanted.size == 0 && resolver->kept.size == 0)
		*row = plain;
	if (resolver->wanted.size == 0 &&
		(resolver->kept.size == 0 || resolver->kept.size == references.size))
		return DYN_CURSOR_OK;

	DynPutReferences(&resolver->row, DynBufferSlice(&resolver->kept));
	if (resolver->wanted.size == 0)
		DynPutBytes(&resolver->row, plain.data, plain.size);
	else
		status = append_columns(resolver, shape, plain);
	if (status == DYN_CURSOR_OK)
		*row = DynBufferSlice(&resolver->row);
	return status;
}
