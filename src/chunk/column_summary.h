/*
 * column_summary.h
 *	  What a column chunk says of each of its columns as a whole.
 */
#ifndef DYN_COLUMN_SUMMARY_H
#define DYN_COLUMN_SUMMARY_H

#include "src/chunk/cursor.h"

/* Over the versions of some strides that are rows or patches. */
typedef struct DynColumnStats
{
	uint64 values; /* that are not null */
	uint64 nulls;

	/* Patches, and rows in which it is in a hunk, is missing, or was not made out. */
	uint64 unknown;

	/*
	 * Of the values. Those of a numeric are integers, to be divided by ten to the power
	 * "scale". Bytes may be cut short: no value then begins with greater ones than "max".
	 */
	DynCell min;
	DynCell max;
	int scale;
	bool has_bounds;
	bool is_max_cut;

	/* Unless it overflowed: of integers and numerics, or of the sizes of bytes. */
	bool has_sum;
	int64 sum;
	double float_sum;
} DynColumnStats;

typedef struct DynColumnSummary
{
	int column; /* attnum - 1 */
	DynValueType type;
	int16 length;
	const char *encodings; /* the names of those in use, separated by ", " */
	uint64 stored_bytes;   /* of its stream, statistics included */
	uint64 bloom_filter_bytes;
	DynColumnStats stats;
} DynColumnSummary;

/*
 * One for each column that the table had, in order, in the current memory context. After
 * DYN_CURSOR_DAMAGED, "problem" says what is wrong.
 */
extern DynCursorStatus DynSummarizeColumns(const DynChunkLayout *layout,
										   DynBlockFetch fetch, void *arg,
										   DynColumnSummary **columns, int *ncolumns,
										   const char **problem);

#endif /* DYN_COLUMN_SUMMARY_H */
