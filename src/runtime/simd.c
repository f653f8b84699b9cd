/*
 * simd.c
 *	  The switch for SIMD, apart from the other settings for code that needs no server.
 */
#include "postgres.h"

#include "src/runtime/simd.h"

bool dyn_enable_simd = true;
