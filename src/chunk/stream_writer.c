/*
 * stream_writer.c
 *	  Writes the statistics, Bloom filters, dictionary and segments of one stream.
 */
#include "postgres.h"

#include "src/chunk/bloom.h"
#include "src/chunk/distinct.h"
#include "src/chunk/key_part.h"
#include "src/chunk/stream_writer.h"
#include "src/chunk/string_vector.h"

/* A read of any one value needs all of the stripe's dictionary. */
#define MAX_DICTIONARY_ENTRIES 8192
#define MAX_DICTIONARY_SIZE ((size_t) 128 * 1024)

/* An entry must be in this many strides on average, or each stride has its own. */
#define MIN_STRIDES_PER_ENTRY 2

/* A stream's values in a stripe. */
typedef struct Contents
{
	uint8 *present; /* for each row */
	DynValues all;
	uint32 firsts[DYN_MAX_STRIDES + 1]; /* the number of each stride's first value */
} Contents;

typedef struct Entry
{
	DynSlice bytes;
	uint32 code;
} Entry;

void
DynStreamWriterInit(DynStreamWriter *stream, DynColumnShape shape)
{
	*stream = (DynStreamWriter){.shape = shape, .has_segments = true};
	DynBufferInit(&stream->present);
	DynBufferInit(&stream->values);
	DynBufferInit(&stream->stats);
}

void
DynEndSlot(DynStripeOutput *output, DynStreamSlot slot)
{
	if (output->encoder.bytes.size > 0)
	{
		DynFlushEncoder(&output->encoder, output->blocks);
		output->data_blocks += slot >= DYN_SLOT_DICTIONARY;
	}
	DynPutBlockEnd(&output->footer, &output->stripe, output->blocks->offset);
}

static void
list_values(DynStreamWriter *stream, DynValues *values)
{
	int length = stream->shape.length;
	bool has_borrowed = stream->borrowed.data != NULL;
	DynByteReader reader;

	/* The spare bytes let an integer be loaded as a whole word. */
	memset(DynBufferReserve(&stream->values, sizeof(uint64)), 0, sizeof(uint64));
	reader = DynMakeByteReader(DynBufferSlice(&stream->values));
	values->count = stream->count;
	if (DynHasIntegers(stream->shape.type))
	{
		values->integers = palloc(sizeof(int64) * values->count);
		for (uint32 i = 0; i < values->count; i++, reader.next += length)
			values->integers[i] =
				DynSignExtend(DynLoadFixed(reader.next, sizeof(uint64)), length);
		return;
	}
	values->strings = palloc(sizeof(DynSlice) * values->count);
	for (uint32 i = 0; i < values->count - has_borrowed; i++)
		values->strings[i] =
			length > 0 ? DynGetBytes(&reader, length) : DynGetSlice(&reader);
	if (has_borrowed)
		values->strings[values->count - 1] = stream->borrowed;
}

static void
unpack(DynStreamWriter *stream, const DynStripe *stripe, Contents *contents)
{
	uint32 rows = stripe->first_rows[stripe->nstrides];
	uint32 marked = Min(rows, stream->present.size * BITS_PER_BYTE);
	const uint8 *bitmap = stream->present.data;
	uint8 *present = palloc(rows);
	uint32 count = 0;

	list_values(stream, &contents->all);
	contents->present = present;
	if (stream->count == rows)
	{
		memset(present, 1, rows);
		memcpy(contents->firsts, stripe->first_rows, sizeof(contents->firsts));
		return;
	}
	memset(present, 0, rows);
	for (int stride = 0; stride < stripe->nstrides; stride++)
	{
		uint32 end = Min(stripe->first_rows[stride + 1], marked);

		for (uint32 row = stripe->first_rows[stride]; row < end; row++)
		{
			present[row] = DynBitIsSet(bitmap, row);
			count += present[row];
		}
		contents->firsts[stride + 1] = count;
	}
}

static DynValues
values_of_stride(const Contents *contents, int stride)
{
	uint32 first = contents->firsts[stride];
	DynValues values = {contents->firsts[stride + 1] - first, NULL, NULL};

	if (contents->all.integers != NULL)
		values.integers = contents->all.integers + first;
	if (contents->all.strings != NULL)
		values.strings = contents->all.strings + first;
	return values;
}

static void
add_to_chunk_stats(DynStreamWriter *stream, const DynColumnStats *more)
{
	DynBuffer old = stream->stats;
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&old));
	DynColumnStats stats = {0};

	if (old.size > 0)
		(void) DynGetStats(&reader, stream->shape.type, &stats);
	DynMergeStats(&stream->shape, &stats, more);
	stream->stats = (DynBuffer){.context = old.context};
	DynPutStats(&stream->stats, stream->shape.type, &stats);
	DynBufferFree(&old);
}

static void
put_statistics(DynStreamWriter *stream, const Contents *contents, DynStripeOutput *output)
{
	DynColumnStats strides[DYN_MAX_STRIDES];
	DynColumnStats whole = {0};
	int nstrides = output->stripe.nstrides;

	for (int stride = 0; stride < nstrides; stride++)
	{
		DynValues values = values_of_stride(contents, stride);
		DynColumnStats *stats = &strides[stride];

		DynComputeStats(&stream->shape, &values, stats);
		stats->unknown = stream->unknown[stride];
		stats->nulls = output->counted[stride] - stats->values - stats->unknown;
		DynMergeStats(&stream->shape, &whole, stats);
	}
	add_to_chunk_stats(stream, &whole);
	DynPutStats(&output->encoder.bytes, stream->shape.type, &whole);
	for (int stride = 0; stride < nstrides; stride++)
		DynPutStats(&output->encoder.bytes, stream->shape.type, &strides[stride]);
	DynCompressFrom(&output->encoder, 0);
}

static void
put_bloom_filters(const DynStreamWriter *stream, const Contents *contents,
				  DynStripeOutput *output)
{
	for (int stride = 0; stride < output->stripe.nstrides; stride++)
	{
		DynValues values = values_of_stride(contents, stride);

		DynPutBloomFilter(&output->encoder.bytes, &stream->shape, &values,
						  output->format->bloom_filter_fpp);
	}
}

static bool
dictionary_pays(const Contents *contents, int nstrides, const DynDistinct *distinct)
{
	uint8 *seen_until = palloc0(distinct->count); /* the last stride plus one */
	uint32 uses = 0;
	size_t size = 0;

	for (int stride = 0; stride < nstrides; stride++)
	{
		for (uint32 i = contents->firsts[stride]; i < contents->firsts[stride + 1]; i++)
		{
			uses += seen_until[distinct->codes[i]] <= stride;
			seen_until[distinct->codes[i]] = (uint8) (stride + 1);
		}
	}
	pfree(seen_until);
	for (uint32 code = 0; code < distinct->count; code++)
		size += contents->all.strings[distinct->firsts[code]].size;
	return size <= MAX_DICTIONARY_SIZE && uses >= distinct->count * MIN_STRIDES_PER_ENTRY;
}

static int
compare_entries(const void *a, const void *b)
{
	return DynSliceCompare(((const Entry *) a)->bytes, ((const Entry *) b)->bytes);
}

/* Sorts the entries, so that codes compare as their values do, and changes the codes. */
static void
put_sorted_entries(DynEncoder *encoder, const DynValues *values, DynDistinct *distinct)
{
	Entry *entries = palloc(sizeof(Entry) * distinct->count);
	DynSlice *sorted = palloc(sizeof(DynSlice) * distinct->count);
	uint32 *ranks = palloc(sizeof(uint32) * distinct->count);

	for (uint32 code = 0; code < distinct->count; code++)
		entries[code] = (Entry){values->strings[distinct->firsts[code]], code};
	qsort(entries, distinct->count, sizeof(Entry), compare_entries);
	for (uint32 rank = 0; rank < distinct->count; rank++)
	{
		sorted[rank] = entries[rank].bytes;
		ranks[entries[rank].code] = rank;
	}
	for (uint32 i = 0; i < values->count; i++)
		distinct->codes[i] = ranks[distinct->codes[i]];
	DynPutStringTable(encoder, sorted, distinct->count);
	pfree(entries);
	pfree(sorted);
	pfree(ranks);
}

/* If it returns true, the caller must free "distinct". */
static bool
put_dictionary(const Contents *contents, DynStripeOutput *output, DynDistinct *distinct)
{
	const DynValues *all = &contents->all;

	if (!DynFindDistinctStrings(
			all->strings, all->count,
			Min(all->count / MIN_STRIDES_PER_ENTRY, MAX_DICTIONARY_ENTRIES), distinct))
		return false;
	if (!dictionary_pays(contents, output->stripe.nstrides, distinct))
	{
		DynFreeDistinct(distinct);
		return false;
	}
	put_sorted_entries(&output->encoder, all, distinct);
	return true;
}

static void
write_values(const DynStreamWriter *stream, const Contents *contents,
			 DynStripeOutput *output)
{
	const DynStripe *stripe = &output->stripe;
	DynDistinct distinct;
	bool has_dictionary = stream->has_segments && contents->all.strings != NULL &&
						  stream->shape.type == DYN_TYPE_BYTES &&
						  stripe->nstrides >= MIN_STRIDES_PER_ENTRY &&
						  put_dictionary(contents, output, &distinct);

	DynEndSlot(output, DYN_SLOT_DICTIONARY);
	for (int stride = 0; stride < stripe->nstrides; stride++)
	{
		DynValues values = values_of_stride(contents, stride);

		if (stream->has_segments && values.count > 0)
			DynPutSegment(&output->encoder, &stream->shape,
						  contents->present + stripe->first_rows[stride],
						  DynStrideRows(stripe, stride), &values,
						  has_dictionary ? distinct.codes + contents->firsts[stride]
										 : NULL);
		DynEndSlot(output, DYN_SLOT_FIRST_SEGMENT);
	}
	if (has_dictionary)
		DynFreeDistinct(&distinct);
}

/* Frees its buffers too, since the next stripe may fill other streams. */
static void
empty_stream(DynStreamWriter *stream, Contents *contents)
{
	if (contents->present != NULL)
		pfree(contents->present);
	if (contents->all.integers != NULL)
		pfree(contents->all.integers);
	if (contents->all.strings != NULL)
		pfree(contents->all.strings);
	DynBufferFree(&stream->present);
	DynBufferFree(&stream->values);
	stream->borrowed = DynMakeSlice(NULL, 0);
	stream->count = 0;
	stream->stride_start = 0;
	memset(stream->unknown, 0, sizeof(stream->unknown));
}

void
DynWriteStream(DynStreamWriter *stream, DynStripeOutput *output)
{
	uint64 start = output->blocks->offset;
	uint64 filters_start;
	Contents contents = {0};

	if (stream->count > 0)
		unpack(stream, &output->stripe, &contents);
	if (stream->has_statistics)
		put_statistics(stream, &contents, output);
	DynEndSlot(output, DYN_SLOT_STATISTICS);

	filters_start = output->blocks->offset;
	if (stream->shape.has_bloom_filter && stream->count > 0)
		put_bloom_filters(stream, &contents, output);
	DynEndSlot(output, DYN_SLOT_BLOOM_FILTERS);
	stream->bloom_filter_bytes += output->blocks->offset - filters_start;

	output->encoder.encodings = 0;
	write_values(stream, &contents, output);
	stream->encodings |= output->encoder.encodings;
	stream->stored_bytes += output->blocks->offset - start;
	empty_stream(stream, &contents);
}
