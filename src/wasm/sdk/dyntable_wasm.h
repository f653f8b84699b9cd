/*
 * SQL functions in C or C++, for dyntable_wasm.
 *
 *     DYN_FUNCTION(double, hypotenuse, double a, double b) { return hypot(a, b); }
 *
 * The types are bool, int16_t, int32_t, int64_t, float, double, dyn_text and dyn_bytea.
 * The server reads them from the export's name, so a typedef of one will not do.
 */
#ifndef DYNTABLE_WASM_H
#define DYNTABLE_WASM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Defined once, however many files of a module include this one. */
#ifdef __cplusplus
#define DYN_SHARED extern "C" __attribute__((weak))
#else
#define DYN_SHARED __attribute__((weak))
#endif

/*
 * An argument lasts until the function returns, is aligned to 16 bytes, and has a
 * zero after its bytes.  Text is UTF-8.  The server copies a result: it may point
 * into an argument, a static variable, or memory from dyn_allocate.
 */
typedef struct dyn_text
{
	const char *data;
	uint32_t size;
} dyn_text;

typedef struct dyn_bytea
{
	const void *data;
	uint32_t size;
} dyn_bytea;

/* Not called if an argument is NULL: the result is NULL. */
#define DYN_FUNCTION(type, name, ...)                                                    \
	__attribute__((export_name(#name "(" #__VA_ARGS__ ") " #type)))                      \
	type dyn_function_##name(__VA_ARGS__)

/* Called for NULL arguments too, which are zero or empty; see dyn_is_null. */
#define DYN_NULLABLE_FUNCTION(type, name, ...)                                           \
	__attribute__((export_name(#name "(" #__VA_ARGS__ ") " #type " nullable")))          \
	type dyn_function_##name(__VA_ARGS__)

/* Shared with the server. */
typedef struct dyn_frame_v1
{
	void *allocations;
	const char *error;
	bool result_is_null;
	bool arg_is_null[100];
} dyn_frame_v1;

DYN_SHARED dyn_frame_v1 dyn_frame = {NULL, NULL, false, {false}};

DYN_SHARED __attribute__((export_name("dyntable_frame_v1"))) dyn_frame_v1 *
dyn_get_frame(void)
{
	return &dyn_frame;
}

/* Arguments count from 0. */
static inline bool
dyn_is_null(int argument)
{
	return dyn_frame.arg_is_null[argument];
}

/* Makes the result NULL, whatever the function goes on to return. */
static inline void
dyn_set_null(void)
{
	dyn_frame.result_is_null = true;
}

/* Raises an SQL error, 38000. */
static inline __attribute__((noreturn)) void
dyn_error(const char *message)
{
	*(const char *volatile *) &dyn_frame.error = message;
	__asm__ volatile("" : : : "memory");
	__builtin_trap();
}

/* Memory that is freed once the server has the result.  Never NULL. */
DYN_SHARED __attribute__((export_name("dyntable_allocate"))) void *
dyn_allocate(uint32_t size)
{
	void **block = size < UINT32_MAX - 16 ? (void **) malloc(size + 16) : NULL;

	if (block == NULL)
		dyn_error("out of memory");
	*block = dyn_frame.allocations;
	dyn_frame.allocations = block;
	return (char *) block + 16;
}

DYN_SHARED __attribute__((export_name("dyntable_release"))) void
dyn_release(void)
{
	while (dyn_frame.allocations != NULL)
	{
		void **block = (void **) dyn_frame.allocations;

		dyn_frame.allocations = *block;
		free(block);
	}
}

#endif
