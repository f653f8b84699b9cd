/*
 * table.h
 *	  A column chunk of random shape and contents, beside what each of its cells holds.
 */
#ifndef TABLE_H
#define TABLE_H

#include "test/unit/support/sample.h"

typedef enum CellState
{
	CELL_UNCOUNTED, /* of a tombstone or a lock */
	CELL_UNKNOWN,
	CELL_NULL,
	CELL_VALUE
} CellState;

typedef struct TableCell
{
	CellState state;
	int scale;
	DynCell cell;  /* a numeric's "integer" is its value times ten to its scale */
	double number; /* of a float or a numeric */
	bool is_odd;   /* a numeric that is no small decimal */
} TableCell;

typedef struct TableRow
{
	DynSlice key;
	TableCell *cells;
	int ncolumns; /* 0 unless it is a row that fits the shape */
	DynSlice references;
} TableRow;

typedef struct Table
{
	DynShape shape;
	DynChunkFormat format;
	TableRow *rows;
	Sample *sample;
} Table;

/* Fills an array after one of several patterns, so that every encoding has its turn. */
extern void TableRandomIntegers(int64 *values, int count);

/* The numeric datum that PostgreSQL makes of integer / 10^scale, without its header. */
extern DynSlice TableNumeric(int64 integer, int scale);

/* The value that an integer stands for in a column. Some are odd ones, unless "is_tame".
 */
extern TableCell TableMakeCell(const DynColumnShape *column, int64 seed, bool is_tame);

/* As in SQL. */
extern int TableCompare(DynValueType type, const TableCell *a, const TableCell *b);

extern Table *TableRandom(int max_count);

/* The bytes of a row that fits the shape, with only the scope's columns. */
extern DynSlice TableRowBytes(const Table *table, const TableRow *row,
							  const DynScope *scope);

/* The columns of TableOfSteps. */
enum
{
	STEPS_KEY,	/* a bigint: 0, 2, 4 and so on */
	STEPS_HASH, /* an even bigint at random, with a Bloom filter */
	STEPS_NAME, /* one of three texts */
	STEPS_COLUMNS
};

/* An uncompressed chunk that is the same on any machine. */
extern Sample *TableOfSteps(int count, uint32 stride_rows);

/* SampleRandom, or the sample of TableRandom. */
extern Sample *SampleOfAnyKind(int max_count);

#endif /* TABLE_H */
