/*
 * simd.h
 *	  Loops that the compiler vectorises twice: for any CPU, and for one with AVX2.
 */
#ifndef DYN_SIMD_H
#define DYN_SIMD_H

/* The setting. Both versions of a kernel come from one source, and give one answer. */
extern bool dyn_enable_simd;

#if defined(__x86_64__) && defined(__GNUC__)
#define DYN_AVX2 __attribute__((target("avx2,bmi2")))
#define DynUsesAvx2()                                                                    \
	(dyn_enable_simd && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define DYN_AVX2
#define DynUsesAvx2() false
#endif

/* Starts the definition of a function without a result. Its body must follow. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DYN_KERNEL(name, parameters, arguments)                                          \
	static pg_attribute_always_inline void name##_body parameters;                       \
	DYN_AVX2 static void name##_avx2 parameters                                          \
	{                                                                                    \
		name##_body arguments;                                                           \
	}                                                                                    \
	void name parameters                                                                 \
	{                                                                                    \
		if (DynUsesAvx2())                                                               \
			name##_avx2 arguments;                                                       \
		else                                                                             \
			name##_body arguments;                                                       \
	}                                                                                    \
	static pg_attribute_always_inline void name##_body parameters
/* NOLINTEND(bugprone-macro-parentheses) */

#endif /* DYN_SIMD_H */
