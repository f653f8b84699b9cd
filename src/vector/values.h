/*
 * values.h
 *	  Turns datums into vectors and back, and holds the vectors of a batch of rows.
 *
 * In src/vector, a real is widened to a double, so a float is always a double's bits.
 */
#ifndef DYN_VALUES_H
#define DYN_VALUES_H

#include "access/tupdesc.h"

#include "src/chunk/vector.h"

/* Makes a vector of one type. All its memory is in the context that it was made in. */
typedef struct DynVectorBuilder
{
	DynColumnShape shape;
	DynVector vector;
	DynBuffer present;
	DynBuffer integers;
	DynBuffer strings;
	MemoryContext contents; /* of the strings; made on first use */
} DynVectorBuilder;

/* Some rows, by column. */
typedef struct DynInput
{
	uint32 rows;
	const DynVector **columns; /* by attnum - 1; only those in use are set */
	DynVectorBuilder **builders;

	/* Some of the rows may be out of view, so no value may raise an error. */
	bool is_speculative;
	bool has_failed; /* one might have, and the results are meaningless */
} DynInput;

extern DynColumnShape DynShapeOfType(Oid type);

extern void DynBuilderInit(DynVectorBuilder *builder, Oid type);

/* Forgets the rows. Those that are not set afterwards are null. */
extern void DynBuilderReset(DynVectorBuilder *builder);

/* Makes room for so many rows in all. */
extern void DynBuilderExtend(DynVectorBuilder *builder, uint32 rows);

/* Copies the value, and returns the memory that took. */
extern size_t DynBuilderSet(DynVectorBuilder *builder, uint32 row, Datum value);

/* Gives a row the value of an earlier one. */
extern void DynBuilderRepeat(DynVectorBuilder *builder, uint32 row, uint32 earlier);

/* The vector lasts until the builder changes. */
extern const DynVector *DynBuilderFinish(DynVectorBuilder *builder, uint32 rows);

/* Of a value that is present. In the current memory context. */
extern Datum DynDatumAt(const DynColumnShape *shape, const DynVector *vector, uint32 row);
extern Datum DynDatumOfInteger(const DynColumnShape *shape, int64 integer, int scale);
extern Datum DynDatumOfBytes(const DynColumnShape *shape, DynSlice bytes);

/* "columns" is a list of attnum - 1. */
extern void DynInputInit(DynInput *input, TupleDesc desc, const int *columns,
						 int ncolumns);

/* Takes columns that DynReadVectors has read. */
extern void DynInputFromStride(DynInput *input, const DynStride *stride,
							   const int *columns, int ncolumns);

static inline int64
DynBitsOfDouble(double value)
{
	int64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static inline double
DynDoubleOfBits(int64 bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* Room for so many elements, whatever the buffer held. */
#define DynArrayIn(buffer, type, count)                                                  \
	((type *) DynBufferReserve(buffer, sizeof(type) * (count)))

static inline uint8 *
DynCopyMarks(DynBuffer *buffer, const uint8 *marks, uint32 count)
{
	uint8 *copy = DynBufferReserve(buffer, count);

	return marks != NULL ? memcpy(copy, marks, count) : memset(copy, 1, count);
}

#define DynForEachMarked(row, marks, from, to)                                           \
	for (uint32 row = DynNextMark(marks, from, to); (row) < (to);                        \
		 (row) = DynNextMark(marks, (row) + 1, to))

/* Whether two rows have the same bytes, or are both null. */
static inline bool
DynAreAlike(const DynVector *vector, uint32 a, uint32 b)
{
	if (!DynIsPresent(vector, a) || !DynIsPresent(vector, b))
		return DynIsPresent(vector, a) == DynIsPresent(vector, b);
	return vector->integers != NULL
			   ? vector->integers[a] == vector->integers[b]
			   : DynSliceEqual(vector->strings[a], vector->strings[b]);
}

#endif /* DYN_VALUES_H */
