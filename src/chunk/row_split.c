/*
 * row_split.c
 *	  Takes a row apart into its columns.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "src/chunk/key_part.h"
#include "src/chunk/reference.h"
#include "src/chunk/row_split.h"

static bool
is_in_key(const DynShape *shape, int column)
{
	for (int part = 0; part < shape->nparts; part++)
	{
		if (shape->parts[part].column == column)
			return true;
	}
	return false;
}

static bool
references_fit(const DynShape *shape, DynSlice whole, DynSlice list,
			   const DynRowWalk *walk)
{
	const uint8 *size = whole.data + DYN_REFERENCE_MARKER_SIZE;
	DynByteReader reader = DynMakeByteReader(list);
	DynReference reference;
	int previous = -1;

	if (list.size == 0 ||
		!DynIsShortestVarint(DynMakeSlice(size, list.data - size), list.size))
		return false;
	while (DynGetReference(&reader, &reference))
	{
		if (reference.column <= previous || reference.column >= walk->ncolumns ||
			DynBitIsSet(walk->bitmap, reference.column) ||
			is_in_key(shape, reference.column))
			return false;
		previous = reference.column;
	}
	return !reader.failed;
}

static bool
take_cells(const DynShape *shape, DynRowWalk *walk, DynSplitRow *split)
{
	DynSplitCell *cell = split->cells;

	for (int first = 0; first < walk->ncolumns; first += BITS_PER_BYTE)
	{
		for (uint32 bits = walk->bitmap[first / BITS_PER_BYTE]; bits != 0;
			 bits &= bits - 1)
		{
			int column = first + pg_rightmost_one_pos32(bits);

			if (column >= walk->ncolumns)
				return false;
			*cell++ =
				(DynSplitCell){column, DynWalkColumn(walk, &shape->columns[column])};
		}
	}
	split->ncells = (int) (cell - split->cells);
	return !walk->bytes.failed && DynBytesLeft(&walk->bytes) == 0;
}

bool
DynSplitRowBytes(const DynShape *shape, DynSlice row, DynSplitRow *split)
{
	DynSlice ordinary = row;
	DynRowWalk walk;

	split->references = DynTakeReferences(&ordinary);
	if (!DynStartWalk(&walk, shape, ordinary) ||
		!DynIsShortestVarint(DynMakeSlice(ordinary.data, walk.bitmap - ordinary.data),
							 walk.ncolumns) ||
		(DynRowHasReferences(row) &&
		 !references_fit(shape, row, split->references, &walk)))
		return false;
	for (int part = 0; part < shape->nparts; part++)
	{
		int column = shape->parts[part].column;

		if (column >= 0 && column < walk.ncolumns && DynBitIsSet(walk.bitmap, column))
			return false;
	}
	split->ncolumns = walk.ncolumns;
	return take_cells(shape, &walk, split);
}
