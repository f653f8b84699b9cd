/*
 * kernels.h
 *	  Loops over whole vectors. A mark is 0 or 1, and NULL for marks stands for all 1.
 */
#ifndef DYN_KERNELS_H
#define DYN_KERNELS_H

typedef enum DynArithmetic
{
	DYN_ADD,
	DYN_SUBTRACT,
	DYN_MULTIPLY,
	DYN_DIVIDE,
	DYN_MODULO
} DynArithmetic;

/* A comparison is the set of outcomes that it accepts. */
#define DYN_IF_LESS 1
#define DYN_IF_EQUAL 2
#define DYN_IF_GREATER 4
#define DYN_IF_ANY (DYN_IF_LESS | DYN_IF_EQUAL | DYN_IF_GREATER)

/* Of a constant, no more than the first DYN_CONSTANT_ROWS values are read. */
typedef struct DynOperand
{
	const int64 *values;
	bool is_constant;
} DynOperand;

#define DYN_CONSTANT_ROWS 8

/* These clear the marks of the rows that fail. */
extern void DynKeepMarked(uint8 *marks, const uint8 *others, bool wanted, uint32 count);
extern void DynKeepBooleans(uint8 *marks, const int64 *values, bool wanted, uint32 count);
extern void DynKeepCompared(uint8 *marks, DynOperand left, DynOperand right, int outcomes,
							uint32 count);
extern void DynKeepCoded(uint8 *marks, const int64 *codes, const uint8 *passes,
						 uint32 ncodes, uint32 count);

extern void DynAddMarks(uint8 *marks, const uint8 *others, uint32 count);

/* These set the mark of each value that differs from the one before. */
extern void DynMarkChanges(uint8 *marks, const int64 *values, uint32 count);
extern void DynMarkChangedMarks(uint8 *marks, const uint8 *values, uint32 count);

/* All the values are within [-2^bits, 2^bits). */
extern void DynFindBits(const int64 *values, uint32 count, int *bits);

/* Widens the bounds to the marked values. */
extern void DynWidenBounds(const int64 *values, const uint8 *marks, uint32 count,
						   int64 *min, int64 *max);

/* These wrap around. The last does not divide. */
extern void DynSumIntegers(const int64 *values, const uint8 *marks, uint32 count,
						   int64 *sum);
extern void DynScaleIntegers(int64 *results, const int64 *values, int64 factor,
							 uint32 count);
extern void DynComputeIntegers(int64 *results, const int64 *left, DynArithmetic op,
							   const int64 *right, uint32 count);

/* Makes each index the next digit's: index * radix + (value - base, or radix - 1). */
extern void DynAppendDigits(uint32 *indexes, const int64 *values, const uint8 *present,
							int64 base, uint32 radix, uint32 count);

/* Gives the rows that are not present a code. */
extern void DynCodeNulls(int64 *results, const int64 *codes, const uint8 *present,
						 int64 code, uint32 count);

extern void DynCopyMarked(int64 *results, const int64 *values, const uint8 *marks,
						  uint32 count);

/* From the bits of a real to those of a double. */
extern void DynWidenFloats(int64 *results, const int64 *values, uint32 count);

/* From the bits of doubles to integers that sort as they do in SQL. */
extern void DynRankFloats(int64 *results, const int64 *values, uint32 count);

#endif /* DYN_KERNELS_H */
