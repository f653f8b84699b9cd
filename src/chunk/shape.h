/*
 * shape.h
 *	  How a table's keys and rows divide into columns, for code that knows no schema.
 */
#ifndef DYN_SHAPE_H
#define DYN_SHAPE_H

#include "src/runtime/types.h"

/* Says how values are best stored and how they compare. Chunks keep these numbers. */
typedef enum DynValueType
{
	DYN_TYPE_INTEGER = 0, /* anything passed by value but a float; compared as signed */
	DYN_TYPE_FLOAT = 1,
	DYN_TYPE_NUMERIC = 2,
	DYN_TYPE_BYTES = 3 /* compared as by DynSliceCompare */
} DynValueType;

typedef struct DynColumnShape
{
	DynValueType type;
	int16 length;  /* as attlen */
	bool packable; /* a varlena that may have a one-byte header */
	bool has_bloom_filter;
	bool is_dropped;
	bool is_gone; /* the drop has committed, so nobody will read its values again */
	uint32 max_inline_size; /* longer contents go to hunks; 0 for no limit */
} DynColumnShape;

/* Chunks keep these numbers. */
typedef enum DynKeyPartForm
{
	DYN_PART_SIGNED = 0,   /* big-endian, with the sign bit flipped */
	DYN_PART_UNSIGNED = 1, /* big-endian */
	DYN_PART_BYTES = 2,
	DYN_PART_STRING = 3, /* escaped, and ended by a zero byte */
	DYN_PART_VARINT = 4
} DynKeyPartForm;

typedef struct DynKeyPart
{
	DynKeyPartForm form;
	int width;	/* of the first three forms; at most 8 for an integer */
	int column; /* the index of the column that is kept here and not in rows, or -1 */
} DynKeyPart;

/* A key may go on after its parts. Columns are indexed by attnum - 1. */
typedef struct DynShape
{
	int nparts;
	const DynKeyPart *parts;
	int ncolumns;
	const DynColumnShape *columns;
} DynShape;

/*
 * One column's value. An integer is sign-extended from its width, as are a float's
 * bits.
 */
typedef struct DynCell
{
	int64 integer;
	DynSlice bytes; /* of the other types, without a varlena's header */
} DynCell;

/* Goes through the columns of a row, whose bytes are in docs/format-chunks.md. */
typedef struct DynRowWalk
{
	DynByteReader bytes; /* "failed" is set if the row does not fit the shape */
	const uint8 *bitmap;
	int ncolumns; /* that the table had when the row was written */
} DynRowWalk;

#define DYN_SHORT_HEADER_FLAG 0x01
#define DYN_SHORT_HEADER_SHIFT 1
#define DYN_LONG_HEADER_SHIFT 2
#define DYN_LONG_HEADER_FLAGS 0x03
#define DYN_LONG_HEADER_SIZE 4
#define DYN_MAX_SHORT_CONTENTS 126

static inline bool
DynHasIntegers(DynValueType type)
{
	return type == DYN_TYPE_INTEGER || type == DYN_TYPE_FLOAT;
}

static inline size_t
DynBitmapSize(size_t bits)
{
	return (bits + BITS_PER_BYTE - 1) / BITS_PER_BYTE;
}

static inline bool
DynBitIsSet(const uint8 *bitmap, size_t bit)
{
	return (bitmap[bit / BITS_PER_BYTE] >> (bit % BITS_PER_BYTE) & 1) != 0;
}

static inline void
DynSetBit(uint8 *bitmap, size_t bit)
{
	bitmap[bit / BITS_PER_BYTE] |= (uint8) (1 << (bit % BITS_PER_BYTE));
}

/* The size, header included, of the column that starts here; 0 if it is invalid. */
static inline size_t
DynStoredSize(int length, const uint8 *start, size_t left)
{
	size_t size = 0;

	if (length > 0)
		size = length;
	else if (left > 0 && (start[0] & DYN_SHORT_HEADER_FLAG) != 0)
		size = start[0] >> DYN_SHORT_HEADER_SHIFT;
	else if (left >= DYN_LONG_HEADER_SIZE && (start[0] & DYN_LONG_HEADER_FLAGS) == 0)
	{
		size = DynLoadFixed(start, DYN_LONG_HEADER_SIZE) >> DYN_LONG_HEADER_SHIFT;
		if (size < DYN_LONG_HEADER_SIZE)
			return 0;
	}
	return size <= left ? size : 0;
}

/* Returns where the header ends. */
static inline uint8 *
DynStoreVarlenaHeader(uint8 *target, bool packable, size_t contents)
{
	if (packable && contents <= DYN_MAX_SHORT_CONTENTS)
	{
		*target =
			(uint8) ((contents + 1) << DYN_SHORT_HEADER_SHIFT | DYN_SHORT_HEADER_FLAG);
		return target + 1;
	}
	DynStoreFixed(target, (contents + DYN_LONG_HEADER_SIZE) << DYN_LONG_HEADER_SHIFT,
				  DYN_LONG_HEADER_SIZE);
	return target + DYN_LONG_HEADER_SIZE;
}

static inline void
DynPutVarlenaHeader(DynBuffer *row, bool packable, size_t contents)
{
	uint8 *end = DynStoreVarlenaHeader(DynBufferReserve(row, DYN_LONG_HEADER_SIZE),
									   packable, contents);

	row->size = end - row->data;
}

/* Appends a row's count and empty bitmap, and returns the bitmap's offset. */
static inline size_t
DynStartRow(DynBuffer *row, int ncolumns)
{
	size_t size = DynBitmapSize(ncolumns);

	DynPutVarint(row, ncolumns);
	memset(DynBufferReserve(row, size), 0, size);
	row->size += size;
	return row->size - size;
}

/* False for a row that has no columns, more than the shape, or a prefix. */
static inline bool
DynStartWalk(DynRowWalk *walk, const DynShape *shape, DynSlice row)
{
	uint64 count;

	walk->bytes = DynMakeByteReader(row);
	count = DynGetVarint(&walk->bytes);
	if (count == 0 || count > (uint64) shape->ncolumns)
		return false;
	walk->ncolumns = (int) count;
	walk->bitmap = DynGetBytes(&walk->bytes, DynBitmapSize(count)).data;
	return !walk->bytes.failed;
}

/* Takes the next column whose bit is set, and returns it without a varlena's header. */
static inline DynSlice
DynWalkColumn(DynRowWalk *walk, const DynColumnShape *column)
{
	const uint8 *start = walk->bytes.next;
	size_t size = DynStoredSize(column->length, start, DynBytesLeft(&walk->bytes));
	size_t header = 0;

	walk->bytes.failed |= size == 0;
	if (column->length < 0 && size > 0)
		header = (start[0] & DYN_SHORT_HEADER_FLAG) != 0 ? 1 : DYN_LONG_HEADER_SIZE;
	walk->bytes.next += size;
	return DynMakeSlice(start + header, size - header);
}

/* Stores what DynWalkColumn took, and returns where it ends. */
static inline uint8 *
DynStoreColumn(uint8 *target, const DynColumnShape *column, DynSlice contents)
{
	if (column->length < 0)
		target = DynStoreVarlenaHeader(target, column->packable, contents.size);
	if (contents.size > 0)
		memcpy(target, contents.data, contents.size);
	return target + contents.size;
}

static inline void
DynPutColumn(DynBuffer *row, const DynColumnShape *column, DynSlice contents)
{
	uint8 *end = DynStoreColumn(
		DynBufferReserve(row, DYN_LONG_HEADER_SIZE + contents.size), column, contents);

	row->size = end - row->data;
}

#endif /* DYN_SHAPE_H */
