/* The functions that bench/wasm.py calls: as a WebAssembly module, or as a C extension.
 */
#ifdef __wasm__
#include <dyntable_wasm.h>
#else
#include "postgres.h"

#include "fmgr.h"
#endif

/* So short that the call is most of the cost. */
static double
cubic(double x)
{
	return ((0.5 * x - 2) * x + 3) * x - 4;
}

/* Newton's square root: a loop that is most of the cost. */
static double
root(double x)
{
	double guess = x + 1;

	for (int i = 0; i < 20; i++)
		guess = (guess + x / guess) / 2;
	return guess;
}

#ifdef __wasm__
#define EXPORT(name)                                                                     \
	DYN_FUNCTION(double, name, double x)                                                 \
	{                                                                                    \
		return name(x);                                                                  \
	}
#else
PG_MODULE_MAGIC;
#define EXPORT(name)                                                                     \
	PG_FUNCTION_INFO_V1(native_##name);                                                  \
	Datum native_##name(PG_FUNCTION_ARGS)                                                \
	{                                                                                    \
		PG_RETURN_FLOAT8(name(PG_GETARG_FLOAT8(0)));                                     \
	}
#endif

EXPORT(cubic)
EXPORT(root)
