/*
 * segment.c
 *	  Writes and reads one stream's values in one stride.
 *
 * A segment is the set of rows that have a value, a byte for its form, and the values.
 */
#include "postgres.h"

#include "src/chunk/decimal.h"
#include "src/chunk/distinct.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/row_set.h"
#include "src/chunk/segment.h"
#include "src/chunk/string_vector.h"
#include "src/chunk/stripe.h"

typedef enum Form
{
	FORM_INTEGERS = 0,
	FORM_DECIMAL_FLOATS = 1,   /* a scale (1) and integers */
	FORM_DECIMAL_NUMERICS = 2, /* scales and integers */
	FORM_STRINGS = 3,
	FORM_DICTIONARY = 4,	   /* entries and codes */
	FORM_STRIPE_DICTIONARY = 5 /* codes */
} Form;

/* The range to read of a segment's values. */
typedef struct Range
{
	uint32 total;
	uint32 first;
	uint32 count;
} Range;

static void
put_integers(DynEncoder *encoder, const DynColumnShape *shape, const DynValues *values)
{
	DynEncoderMark start = DynMarkEncoder(encoder);
	int64 *integers;
	int scale;

	DynPutByte(&encoder->bytes, FORM_INTEGERS);
	DynPutIntegers(encoder, values->integers, values->count);
	if (shape->type != DYN_TYPE_FLOAT)
		return;

	integers = palloc(sizeof(int64) * values->count);
	if (DynFloatsToDecimals(values->integers, values->count, shape->length, integers,
							&scale))
	{
		DynEncoderMark rival = DynStartRival(encoder, &start);

		DynNoteEncoding(encoder, DYN_ENCODING_DECIMAL);
		DynPutByte(&encoder->bytes, FORM_DECIMAL_FLOATS);
		DynPutByte(&encoder->bytes, scale);
		DynPutIntegers(encoder, integers, values->count);
		DynKeepBetter(encoder, &start, &rival);
	}
	pfree(integers);
}

static bool
is_decimal(DynSlice bytes, int64 *integer, int64 *scale)
{
	uint8 stored[DYN_MAX_DECIMAL_SIZE];
	DynNumeric numeric;

	if (!DynParseNumeric(bytes, &numeric) || !DynNumericToDecimal(&numeric, integer))
		return false;
	*scale = numeric.scale;
	return DynSliceEqual(
		bytes, DynMakeSlice(stored, DynStoreDecimal(stored, *integer, numeric.scale)));
}

/* Appends nothing unless every one would read back as it is. */
static bool
put_numerics(DynEncoder *encoder, const DynValues *values)
{
	int64 *integers = palloc(sizeof(int64) * values->count * 2);
	int64 *scales = integers + values->count;
	uint32 i = 0;

	while (i < values->count && is_decimal(values->strings[i], &integers[i], &scales[i]))
		i++;
	if (i == values->count)
	{
		DynNoteEncoding(encoder, DYN_ENCODING_DECIMAL);
		DynPutByte(&encoder->bytes, FORM_DECIMAL_NUMERICS);
		DynPutSizedIntegers(encoder, scales, values->count);
		DynPutIntegers(encoder, integers, values->count);
	}
	pfree(integers);
	return i == values->count;
}

static void
put_strings(DynEncoder *encoder, const DynValues *values)
{
	DynDistinct distinct;
	DynSlice *entries;

	if (!DynFindDistinctStrings(values->strings, values->count, values->count / 2,
								&distinct))
	{
		DynPutByte(&encoder->bytes, FORM_STRINGS);
		DynPutStrings(encoder, values->strings, values->count);
		return;
	}

	entries = palloc(sizeof(DynSlice) * distinct.count);
	for (uint32 i = 0; i < distinct.count; i++)
		entries[i] = values->strings[distinct.firsts[i]];
	DynNoteEncoding(encoder, DYN_ENCODING_DICTIONARY);
	DynPutByte(&encoder->bytes, FORM_DICTIONARY);
	DynPutStringTable(encoder, entries, distinct.count);
	DynPutIntegers(encoder, distinct.codes, values->count);
	pfree(entries);
	DynFreeDistinct(&distinct);
}

void
DynPutSegment(DynEncoder *encoder, const DynColumnShape *shape, const uint8 *present,
			  uint32 rows, const DynValues *values, const int64 *codes)
{
	DynPutRowSet(encoder, present, rows);
	if (codes != NULL)
	{
		DynNoteEncoding(encoder, DYN_ENCODING_STRIPE_DICTIONARY);
		DynPutByte(&encoder->bytes, FORM_STRIPE_DICTIONARY);
		DynPutIntegers(encoder, codes, values->count);
	}
	else if (DynHasIntegers(shape->type))
		put_integers(encoder, shape, values);
	else if (shape->type != DYN_TYPE_NUMERIC || !put_numerics(encoder, values))
		put_strings(encoder, values);
}

void
DynWindowInit(DynWindow *window, MemoryContext context)
{
	*window = (DynWindow){.arrays.context = context, .text.context = context};
}

static DynSlice
take_rest(DynByteReader *reader)
{
	return DynGetBytes(reader, reader->failed ? 0 : DynBytesLeft(reader));
}

static bool
read_range(DynSlice vector, Range range, int64 *values)
{
	if (range.count == range.total)
		return DynReadAllIntegers(vector, range.total, values);
	return DynReadIntegers(vector, range.total, range.first, range.count, values);
}

static bool
read_integers(DynByteReader *reader, const DynColumnShape *shape, Range range,
			  int64 *values)
{
	uint8 form = DynGetByte(reader);
	int scale;

	if (form == FORM_INTEGERS)
		return read_range(take_rest(reader), range, values);
	scale = DynGetByte(reader);
	if (form != FORM_DECIMAL_FLOATS || scale > DYN_MAX_DECIMAL_SCALE ||
		!read_range(take_rest(reader), range, values))
		return false;
	DynDecimalsToFloats(values, range.count, shape->length, scale);
	return true;
}

static bool
read_numerics(DynByteReader *reader, Range range, DynSlice *values, DynBuffer *text)
{
	int64 *scales = (int64 *) DynBufferReserve(
		text, range.count * (2 * sizeof(int64) + DYN_MAX_DECIMAL_SIZE));
	int64 *integers = scales + range.count;
	uint8 *next = (uint8 *) (integers + range.count);

	if (!read_range(DynGetSizedIntegers(reader), range, scales) ||
		!read_range(take_rest(reader), range, integers))
		return false;
	for (uint32 i = 0; i < range.count; i++, next += DYN_MAX_DECIMAL_SIZE)
	{
		if (unlikely((uint64) scales[i] > DYN_MAX_DECIMAL_SCALE))
			return false;
		values[i] =
			DynMakeSlice(next, DynStoreDecimal(next, integers[i], (int) scales[i]));
	}
	return true;
}

/* "entries" may be the same reader. */
static bool
read_coded(DynByteReader *reader, DynByteReader *entries, Range range, DynSlice *values)
{
	int64 codes[DYN_MAX_WINDOW];
	DynStringTable table;

	DynGetStringTable(entries, &table);
	return !entries->failed && read_range(take_rest(reader), range, codes) &&
		   DynLookUpStrings(&table, codes, range.count, values);
}

static bool
read_strings(DynByteReader *reader, DynSlice dictionary, Range range, DynWindow *window)
{
	DynByteReader entries = DynMakeByteReader(dictionary);

	switch (DynGetByte(reader))
	{
		case FORM_DECIMAL_NUMERICS:
			return read_numerics(reader, range, window->strings, &window->text);
		case FORM_STRINGS:
			return DynReadStrings(take_rest(reader), range.total, range.first,
								  range.count, window->strings, &window->text);
		case FORM_DICTIONARY:
			return read_coded(reader, reader, range, window->strings);
		case FORM_STRIPE_DICTIONARY:
			return read_coded(reader, &entries, range, window->strings);
		default:
			return false;
	}
}

/* Moves the first "values" of an array out to the rows that are present. */
static pg_attribute_always_inline void
spread(void *array, size_t size, const uint8 *present, uint32 rows, uint32 values)
{
	uint8 *bytes = array;

	for (; rows > values && values > 0; rows--)
	{
		memcpy(bytes + (rows - 1) * size, bytes + (values - 1) * size, size);
		values -= present[rows - 1];
	}
}

static bool
have_length(const DynSlice *strings, uint32 count, const DynColumnShape *shape)
{
	for (uint32 i = 0; i < count && shape->length > 0; i++)
	{
		if (strings[i].size != (size_t) shape->length)
			return false;
	}
	return true;
}

bool
DynReadSegment(DynSlice segment, DynSlice dictionary, const DynColumnShape *shape,
			   uint32 rows, uint32 first, uint32 count, DynWindow *window)
{
	DynByteReader reader = DynMakeByteReader(segment);
	bool has_integers = DynHasIntegers(shape->type);
	size_t size = count * (has_integers ? sizeof(int64) : sizeof(DynSlice));
	uint8 *arrays = DynBufferReserve(&window->arrays, size + count);
	size_t longest = 0;
	DynRowSet set;
	DynRank rank;
	Range range;

	Assert(count <= DYN_MAX_WINDOW && first + count <= rows);
	window->integers = (int64 *) arrays;
	window->strings = (DynSlice *) arrays;
	window->present = arrays + size;
	window->longest = 0;
	DynGetRowSet(&reader, rows, &set);
	if (reader.failed || !DynReadRowSet(&set, first, count, window->present, &rank))
		return false;
	range = (Range){set.members, rank.before, rank.within};
	if (range.count == 0)
		return true;

	if (has_integers)
	{
		if (!read_integers(&reader, shape, range, window->integers))
			return false;
		spread(arrays, sizeof(int64), window->present, count, range.count);
		return true;
	}
	if (!read_strings(&reader, dictionary, range, window) ||
		!have_length(window->strings, range.count, shape))
		return false;
	for (uint32 i = 0; i < range.count; i++)
		longest = Max(longest, window->strings[i].size);
	window->longest = longest;
	spread(arrays, sizeof(DynSlice), window->present, count, range.count);
	return true;
}

void
DynVectorBuffersInit(DynVectorBuffers *buffers, MemoryContext context)
{
	DynBuffer empty = {.context = context};

	*buffers = (DynVectorBuffers){empty, empty, empty, empty};
}

static bool
read_entries(DynByteReader *reader, DynVectorBuffers *buffers, DynVector *vector)
{
	DynStringTable table;
	DynSlice *entries;

	DynGetStringTable(reader, &table);
	if (reader->failed || table.count == 0 || table.count > DYN_MAX_STRIDE_ROWS)
		return false;
	entries =
		(DynSlice *) DynBufferReserve(&buffers->strings, sizeof(DynSlice) * table.count);
	vector->entries = entries;
	vector->nentries = table.count;
	return DynListStrings(&table, entries, &buffers->text);
}

/* Reads the values that are present, side by side. */
static bool
read_values(DynByteReader *reader, DynSlice dictionary, const DynColumnShape *shape,
			uint32 rows, Range range, DynVectorBuffers *buffers, DynVector *vector)
{
	int64 *integers = (int64 *) buffers->integers.data;
	DynByteReader entries = DynMakeByteReader(dictionary);
	DynByteReader after_form = *reader;
	uint8 form = DynGetByte(&after_form);
	DynWindow window = {.text = buffers->text};
	int64 scale;
	bool is_sound;

	vector->integers = integers;
	if (DynHasIntegers(shape->type))
		return read_integers(reader, shape, range, integers);
	if (form == FORM_DICTIONARY || form == FORM_STRIPE_DICTIONARY)
		return read_entries(form == FORM_DICTIONARY ? &after_form : &entries, buffers,
							vector) &&
			   have_length(vector->entries, vector->nentries, shape) &&
			   read_range(take_rest(&after_form), range, integers) &&
			   DynAreAllBelow(integers, range.count, vector->nentries);
	if (form == FORM_DECIMAL_NUMERICS && shape->type == DYN_TYPE_NUMERIC &&
		DynIsConstantVector(DynGetSizedIntegers(&after_form), &scale))
	{
		vector->is_decimal = true;
		vector->scale = (int) scale;
		return (uint64) scale <= DYN_MAX_DECIMAL_SCALE &&
			   read_range(take_rest(&after_form), range, integers);
	}

	window.strings =
		(DynSlice *) DynBufferReserve(&buffers->strings, sizeof(DynSlice) * rows);
	is_sound = read_strings(reader, dictionary, range, &window);
	buffers->text = window.text;
	vector->integers = NULL;
	vector->strings = window.strings;
	return is_sound && have_length(window.strings, range.count, shape);
}

/* As "spread", but leaves zeroes between. */
static void
spread_vector(const DynVector *vector, const uint8 *present, uint32 rows, uint32 values)
{
	int64 *integers = unconstify(int64 *, vector->integers);
	DynSlice *strings = unconstify(DynSlice *, vector->strings);

	for (uint32 row = rows; integers != NULL && row-- > 0;)
	{
		values -= present[row];
		integers[row] = integers[values] & -(int64) present[row];
	}
	for (uint32 row = rows; strings != NULL && row-- > 0;)
	{
		values -= present[row];
		strings[row] = present[row] ? strings[values] : DynMakeSlice("", 0);
	}
}

bool
DynReadWholeSegment(DynSlice segment, DynSlice dictionary, const DynColumnShape *shape,
					uint32 rows, DynVectorBuffers *buffers, DynVector *vector)
{
	static const DynSlice nothing = {(const uint8 *) "", 0};
	DynByteReader reader = DynMakeByteReader(segment);
	uint8 *present = DynBufferReserve(&buffers->present, rows);
	uint8 *integers = DynBufferReserve(&buffers->integers, sizeof(int64) * rows);
	DynRowSet set;
	DynRank rank;

	if (segment.size == 0)
	{
		bool has_strings = shape->type == DYN_TYPE_BYTES;

		*vector = (DynVector){.present = memset(present, 0, rows),
							  .integers = memset(integers, 0, sizeof(int64) * rows),
							  .is_decimal = shape->type == DYN_TYPE_NUMERIC,
							  .entries = has_strings ? &nothing : NULL,
							  .nentries = has_strings};
		return true;
	}

	*vector = (DynVector){0};
	DynGetRowSet(&reader, rows, &set);
	if (reader.failed || !DynReadRowSet(&set, 0, rows, present, &rank) ||
		rank.within != set.members || set.members == 0 ||
		!read_values(&reader, dictionary, shape, rows,
					 (Range){set.members, 0, set.members}, buffers, vector))
		return false;
	if (set.members < rows)
	{
		vector->present = present;
		spread_vector(vector, present, rows, set.members);
	}
	return true;
}
