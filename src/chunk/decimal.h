/*
 * decimal.h
 *	  Numerics and floats as integers with a decimal point. Internal to src/chunk.
 */
#ifndef DYN_DECIMAL_H
#define DYN_DECIMAL_H

#include "src/runtime/types.h"

#define DYN_MAX_DECIMAL_SCALE 18

/* The most that DynStoreDecimal writes. */
#define DYN_MAX_DECIMAL_SIZE 16

/* In SQL's order. Bloom filters hash these numbers. */
typedef enum DynNumericClass
{
	DYN_NUMERIC_MINUS_INFINITY = 0,
	DYN_NUMERIC_NEGATIVE = 1,
	DYN_NUMERIC_ZERO = 2,
	DYN_NUMERIC_POSITIVE = 3,
	DYN_NUMERIC_INFINITY = 4,
	DYN_NUMERIC_NAN = 5
} DynNumericClass;

/* Read in place. Equal values differ in nothing but their scales. */
typedef struct DynNumeric
{
	DynNumericClass class;
	int scale;
	int weight; /* of the first digit, as a power of 10000 */
	int ndigits;
	const uint8 *digits;
} DynNumeric;

/* Takes a numeric datum without its varlena header. False if it is none. */
extern bool DynParseNumeric(DynSlice bytes, DynNumeric *numeric);
extern int DynCompareNumerics(const DynNumeric *a, const DynNumeric *b);

/* Appends bytes that are the same for equal values, on any machine. */
extern void DynPutNormalNumeric(DynBuffer *bytes, const DynNumeric *numeric);

/* The value times ten to the power of its scale, unless that is no small integer. */
extern bool DynNumericToDecimal(const DynNumeric *numeric, int64 *integer);

/* Writes the numeric as PostgreSQL would, and returns its size. */
extern size_t DynStoreDecimal(uint8 *target, int64 integer, int scale);

/* Multiplies by a power of ten, up to the greatest scale. False on overflow. */
extern bool DynShiftDecimal(int64 *integer, int places);

/* Floats of "length" 4 or 8 are given by their bits, as in a DynCell. */
extern double DynFloatValue(int64 bits, int length);

/* An integer that sorts as the float does in SQL. */
extern int64 DynFloatRank(int64 bits, int length);

/* Finds a scale at which integers give back every bit of these floats, if one does. */
extern bool DynFloatsToDecimals(const int64 *floats, uint32 count, int length,
								int64 *integers, int *scale);
extern void DynDecimalsToFloats(int64 *values, uint32 count, int length, int scale);

#endif /* DYN_DECIMAL_H */
