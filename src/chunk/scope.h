/*
 * scope.h
 *	  What a reader needs of a chunk: which columns, and which rows.
 */
#ifndef DYN_SCOPE_H
#define DYN_SCOPE_H

#include "src/chunk/shape.h"

/* Floats and numerics compare as in SQL: NaN is the greatest, and 2.50 is 2.5. */
typedef enum DynTest
{
	DYN_TEST_LESS,
	DYN_TEST_LESS_EQUAL,
	DYN_TEST_EQUAL, /* to any of the cells, of which there may be none */
	DYN_TEST_GREATER_EQUAL,
	DYN_TEST_GREATER,
	DYN_TEST_IS_NULL, /* these two have no cell */
	DYN_TEST_IS_NOT_NULL
} DynTest;

/* It excludes nothing from a chunk in which the column has another type or length. */
typedef struct DynCondition
{
	int column; /* attnum - 1 */
	DynValueType type;
	int16 length;
	DynTest test;
	int ncells;
	const DynCell *cells;
} DynCondition;

typedef enum DynCursorStatus
{
	DYN_CURSOR_OK,	   /* positioned on a version */
	DYN_CURSOR_END,	   /* moved off either end */
	DYN_CURSOR_GONE,   /* a callback returned false */
	DYN_CURSOR_DAMAGED /* see DynChunkCursorProblem */
} DynCursorStatus;

/*
 * Clears the marks, all 1 at first, of rows that are of no interest. Returns END if it
 * cannot judge the stride, or what a function in vector.h has failed with.
 */
struct DynStride;
typedef DynCursorStatus (*DynRowFilter)(void *arg, struct DynStride *stride,
										uint8 *marks);

typedef struct DynScope
{
	/* By attnum - 1, or NULL for all. The rest, and any later ones, may read as null. */
	const bool *columns;
	int ncolumns;

	/* A row that fails one of them is of no interest. */
	int nconditions;
	const DynCondition *conditions;

	/* May be NULL. It is asked about the strides that a cursor enters at an end. */
	DynRowFilter filter;
	void *filter_arg;
} DynScope;

/* What showed that no row of a stride is of interest. */
typedef enum DynExclusion
{
	DYN_EXCLUDED_BY_CHUNK,
	DYN_EXCLUDED_BY_STRIPE,
	DYN_EXCLUDED_BY_STRIDE,
	DYN_EXCLUDED_BY_BLOOM_FILTER,
	DYN_EXCLUDED_BY_FILTER,
	DYN_NOT_EXCLUDED
} DynExclusion;

/* Strides that a cursor has entered or skipped, by their DynExclusion. */
typedef struct DynStrideCounts
{
	uint64 strides[DYN_NOT_EXCLUDED + 1];
	uint64 filtered_rows; /* versions that the scope's filter has excluded */
} DynStrideCounts;

static inline bool
DynScopeHasColumn(const DynScope *scope, int column)
{
	return scope == NULL || scope->columns == NULL ||
		   (column < scope->ncolumns && scope->columns[column]);
}

#endif /* DYN_SCOPE_H */
