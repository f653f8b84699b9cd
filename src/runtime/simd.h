/*
 * simd.h
 *	  Loops that the compiler vectorises twice: for any CPU, and for one with AVX2.
 */
#ifndef DYN_SIMD_H
#define DYN_SIMD_H

/* The setting. Both versions of a kernel come from one source, and give one answer. */
extern bool dyn_enable_simd;

#if defined(__x86_64__) && defined(__GNUC__)
#define DYN_HAVE_AVX2
#define DYN_AVX2 __attribute__((target("avx2,bmi2")))
#define DynUsesAvx2()                                                                    \
	(dyn_enable_simd && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define DYN_AVX2
#define DynUsesAvx2() false
#endif

/* Starts the definition of a function without a result. Its body must follow. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DYN_KERNEL(linkage, name, parameters, arguments)                                 \
	static pg_attribute_always_inline void name##_body parameters;                       \
	DYN_AVX2 static void name##_avx2 parameters                                          \
	{                                                                                    \
		name##_body arguments;                                                           \
	}                                                                                    \
	linkage void name parameters                                                         \
	{                                                                                    \
		if (DynUsesAvx2())                                                               \
			name##_avx2 arguments;                                                       \
		else                                                                             \
			name##_body arguments;                                                       \
	}                                                                                    \
	static pg_attribute_always_inline void name##_body parameters
/* NOLINTEND(bugprone-macro-parentheses) */

/* A byte for each bit, the lowest first. */
static inline uint64
DynSpreadBits(uint8 bits)
{
	uint64 copies =
		bits * UINT64CONST(0x0101010101010101) & UINT64CONST(0x8040201008040201);

	return (copies + UINT64CONST(0x7F7F7F7F7F7F7F7F)) >> 7 &
		   UINT64CONST(0x0101010101010101);
}

#endif /* DYN_SIMD_H */
