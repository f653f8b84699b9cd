/*
 * row_split.h
 *	  Takes a row apart into its columns. Internal to src/chunk.
 */
#ifndef DYN_ROW_SPLIT_H
#define DYN_ROW_SPLIT_H

#include "src/chunk/shape.h"

typedef struct DynSplitCell
{
	int column;
	DynSlice bytes;
} DynSplitCell;

/* Its slices point into the row. */
typedef struct DynSplitRow
{
	DynSlice references;
	int ncolumns; /* that the table had */
	int ncells;
	DynSplitCell *cells; /* the caller makes room for each of the shape's columns */
} DynSplitRow;

/*
 * False unless the pieces would give back the same row, but for the headers of varlenas,
 * and each column is in at most one of the key, the references and the cells.
 */
extern bool DynSplitRowBytes(const DynShape *shape, DynSlice row, DynSplitRow *split);

#endif /* DYN_ROW_SPLIT_H */
