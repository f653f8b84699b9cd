/*
 * string_vector.c
 *	  Writes and reads byte strings.
 *
 * A vector is an alphabet, the number of characters in all (a varint), the size of each
 * string plus one or else 0 (a varint), the characters, and, if sizes differ, a vector of
 * where the strings start. Characters are nibbles unless the alphabet is empty.
 */
#include "postgres.h"

#include "src/chunk/integer_vector.h"
#include "src/chunk/string_vector.h"
#include "src/runtime/avx2.h"

#define NIBBLE_BITS 4
#define ALPHABET_SIZE (1 << NIBBLE_BITS)

/* Bounds what a window expands to. */
#define MAX_NIBBLES 1024

/* Fewer do not repay an alphabet. */
#define MIN_NIBBLES_IN_ALL 64

typedef struct Alphabet
{
	int size;
	uint8 letters[ALPHABET_SIZE];
	uint8 numbers[PG_UINT8_MAX + 1]; /* of each letter plus one, or 0 */
} Alphabet;

/* Returns count + 1 offsets. */
static int64 *
find_starts(const DynSlice *values, uint32 count)
{
	int64 *starts = palloc(sizeof(int64) * (count + 1));

	starts[0] = 0;
	for (uint32 i = 0; i < count; i++)
		starts[i + 1] = starts[i] + (int64) values[i].size;
	return starts;
}

static bool
find_alphabet(const DynSlice *values, uint32 count, Alphabet *alphabet)
{
	memset(alphabet, 0, sizeof(*alphabet));
	for (uint32 i = 0; i < count; i++)
	{
		DynSlice value = values[i];

		if (value.size > MAX_NIBBLES)
			return false;
		for (size_t j = 0; j < value.size; j++)
		{
			if (likely(alphabet->numbers[value.data[j]] != 0))
				continue;
			if (alphabet->size == ALPHABET_SIZE)
				return false;
			alphabet->letters[alphabet->size++] = value.data[j];
			alphabet->numbers[value.data[j]] = (uint8) alphabet->size;
		}
	}
	return true;
}

static void
put_nibbles(DynEncoder *encoder, const DynSlice *values, uint32 count, size_t characters,
			const Alphabet *alphabet)
{
	size_t start = encoder->bytes.size;
	uint8 *target = DynBufferReserve(&encoder->bytes, characters + 1);
	uint8 *next = target;

	/* First a byte for each, then two of those in one. */
	for (uint32 i = 0; i < count; i++)
	{
		DynSlice value = values[i];

		for (size_t j = 0; j < value.size; j++)
			*next++ = alphabet->numbers[value.data[j]] - 1;
	}
	*next = 0;
	for (size_t i = 0; i < characters; i += 2)
		target[i / 2] = (uint8) (target[i] | target[i + 1] << NIBBLE_BITS);
	encoder->bytes.size += (characters + 1) / 2;
	DynCompressFrom(encoder, start);
}

static void
put_characters(DynEncoder *encoder, const DynSlice *values, uint32 count)
{
	size_t start = encoder->bytes.size;

	for (uint32 i = 0; i < count; i++)
	{
		if (likely(values[i].size < DYN_BIG_VALUE_SIZE))
			DynPutBytes(&encoder->bytes, values[i].data, values[i].size);
		else
		{
			DynCompressFrom(encoder, start);
			DynPutBorrowed(encoder, values[i]);
			start = encoder->bytes.size;
		}
	}
	DynCompressFrom(encoder, start);
}

void
DynPutStrings(DynEncoder *encoder, const DynSlice *values, uint32 total)
{
	int64 *starts = find_starts(values, total);
	size_t characters = starts[total];
	bool sizes_differ = false;
	Alphabet alphabet;
	uint32 encodings;

	for (uint32 i = 1; i < total; i++)
		sizes_differ |= values[i].size != values[0].size;
	if (characters < MIN_NIBBLES_IN_ALL || !find_alphabet(values, total, &alphabet))
		alphabet.size = 0;

	DynPutSlice(&encoder->bytes, DynMakeSlice(alphabet.letters, alphabet.size));
	DynPutVarint(&encoder->bytes, characters);
	DynPutVarint(&encoder->bytes, sizes_differ ? 0 : values[0].size + 1);
	if (alphabet.size > 0)
		put_nibbles(encoder, values, total, characters, &alphabet);
	else
		put_characters(encoder, values, total);

	encodings = encoder->encodings;
	if (sizes_differ)
		DynPutIntegers(encoder, starts, total + 1);
	encoder->encodings = encodings;
	DynNoteEncoding(encoder,
					alphabet.size > 0 ? DYN_ENCODING_NIBBLES : DYN_ENCODING_PLAIN);
	pfree(starts);
}

static void
expand_nibbles(DynSlice alphabet, const uint8 *nibbles, size_t from, size_t to,
			   uint8 *target)
{
	uint8 letters[ALPHABET_SIZE] = {0};
	size_t done;

	memcpy(letters, alphabet.data, alphabet.size);
	if (from % 2 != 0 && from < to)
		*target++ = letters[nibbles[from++ / 2] >> NIBBLE_BITS];
	done = DynTryAvx2(
		DynExpandNibblesAvx2(target, nibbles + from / 2, letters, (to - from) / 2));
	target += 2 * done;
	for (from += 2 * done; from + 1 < to; from += 2)
	{
		uint8 pair = nibbles[from / 2];

		*target++ = letters[pair % ALPHABET_SIZE];
		*target++ = letters[pair >> NIBBLE_BITS];
	}
	if (from < to)
		*target = letters[nibbles[from / 2] % ALPHABET_SIZE];
}

static bool
read_starts(DynSlice vector, uint32 total, uint32 first, uint32 count, uint64 *starts)
{
	bool descend = false;

	if (count == total
			? !DynReadAllIntegers(vector, total + 1, (int64 *) starts)
			: !DynReadIntegers(vector, total + 1, first, count + 1, (int64 *) starts))
		return false;
	for (uint32 i = 0; i < count; i++)
		descend |= starts[i] > starts[i + 1];
	return !descend;
}

bool
DynReadStrings(DynSlice vector, uint32 total, uint32 first, uint32 count,
			   DynSlice *values, DynBuffer *text)
{
	DynByteReader reader = DynMakeByteReader(vector);
	DynSlice alphabet = DynGetSlice(&reader);
	uint64 characters = DynGetVarint(&reader);
	uint64 size_and_one = DynGetVarint(&reader);
	DynSlice stored = DynGetBytes(&reader, alphabet.size > 0 ? characters - characters / 2
															 : characters);
	DynSlice rest = DynGetBytes(&reader, DynBytesLeft(&reader));
	uint64 size = size_and_one - 1;
	size_t starts_size = size_and_one > 0 ? 0 : sizeof(uint64) * (count + 1);
	uint64 *starts = (uint64 *) DynBufferReserve(text, starts_size);
	uint64 from = size * first;
	uint64 to = from + size * count;
	const uint8 *next;

	if (reader.failed || alphabet.size > ALPHABET_SIZE || size_and_one > PG_INT32_MAX ||
		(size_and_one == 0 && !read_starts(rest, total, first, count, starts)))
		return false;
	if (size_and_one == 0)
	{
		from = starts[0];
		to = starts[count];
	}
	if (to > characters ||
		(alphabet.size > 0 && to - from > (uint64) count * MAX_NIBBLES))
		return false;

	if (alphabet.size == 0)
		next = stored.data + from;
	else
	{
		starts = (uint64 *) DynBufferReserve(text, starts_size + to - from);
		next = text->data + starts_size;
		expand_nibbles(alphabet, stored.data, from, to, text->data + starts_size);
	}
	for (uint32 i = 0; i < count; i++)
	{
		values[i] =
			DynMakeSlice(next, size_and_one > 0 ? size : starts[i + 1] - starts[i]);
		next += values[i].size;
	}
	return true;
}

void
DynPutStringTable(DynEncoder *encoder, const DynSlice *entries, uint32 count)
{
	int64 *starts = find_starts(entries, count);

	DynPutVarint(&encoder->bytes, count);
	DynPutPacked(encoder, starts, count + 1);
	DynPutVarint(&encoder->bytes, starts[count]);
	put_characters(encoder, entries, count);
	pfree(starts);
}

void
DynGetStringTable(DynByteReader *reader, DynStringTable *table)
{
	uint64 count = DynGetVarint(reader);

	reader->failed |= count >= PG_INT32_MAX;
	table->count = (uint32) count;
	DynGetPacked(reader, table->count + 1, &table->starts);
	table->bytes = DynGetSlice(reader);
}

bool
DynLookUpStrings(const DynStringTable *table, const int64 *codes, uint32 count,
				 DynSlice *values)
{
	for (uint32 i = 0; i < count; i++)
	{
		uint64 start;
		uint64 end;

		if (i > 0 && codes[i] == codes[i - 1])
		{
			values[i] = values[i - 1];
			continue;
		}
		if (unlikely((uint64) codes[i] >= table->count))
			return false;
		start = DynPackedValue(&table->starts, (uint32) codes[i]);
		end = DynPackedValue(&table->starts, (uint32) codes[i] + 1);
		if (unlikely(start > end || end > table->bytes.size))
			return false;
		values[i] = DynMakeSlice(table->bytes.data + start, end - start);
	}
	return true;
}

bool
DynListStrings(const DynStringTable *table, DynSlice *entries, DynBuffer *scratch)
{
	uint64 *starts =
		(uint64 *) DynBufferReserve(scratch, sizeof(uint64) * (table->count + 1));

	DynReadPacked(&table->starts, 0, table->count + 1, (int64 *) starts);
	for (uint32 i = 0; i < table->count; i++)
	{
		if (unlikely(starts[i] > starts[i + 1] || starts[i + 1] > table->bytes.size))
			return false;
		entries[i] =
			DynMakeSlice(table->bytes.data + starts[i], starts[i + 1] - starts[i]);
	}
	return true;
}
