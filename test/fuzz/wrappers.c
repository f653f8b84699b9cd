/*
 * wrappers.c
 *	  What the linker puts in place of our calls of palloc, and of a failed CHECK.
 *
 * ASan cannot see inside a memory context, so an input's allocations bypass it.
 */
#include "postgres.h"

#include <sanitizer/allocator_interface.h>

#include "test/fuzz/fuzz.h"

#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

WRAP(palloc);
WRAP(palloc0);
WRAP(MemoryContextAlloc);
WRAP(MemoryContextAllocHuge);
WRAP(repalloc);
WRAP(repalloc_huge);
WRAP(pfree);
WRAP(UnitFail);

MemoryContext fuzz_context = NULL;

static bool
is_ours(const void *pointer)
{
	return __sanitizer_get_ownership((const char *) pointer - UNIT_ALLOCATION_HEADER);
}

void *
__wrap_MemoryContextAllocHuge(MemoryContext context, Size size)
{
	return context == fuzz_context ? UnitAllocate(size)
								   : __real_MemoryContextAllocHuge(context, size);
}

void *
__wrap_MemoryContextAlloc(MemoryContext context, Size size)
{
	return context == fuzz_context ? UnitAllocate(size)
								   : __real_MemoryContextAlloc(context, size);
}

void *
__wrap_palloc(Size size)
{
	return __wrap_MemoryContextAlloc(CurrentMemoryContext, size);
}

void *
__wrap_palloc0(Size size)
{
	return memset(__wrap_palloc(size), 0, size);
}

void *
__wrap_repalloc(void *pointer, Size size)
{
	return (is_ours(pointer) ? UnitReallocate : __real_repalloc)(pointer, size);
}

void *
__wrap_repalloc_huge(void *pointer, Size size)
{
	return (is_ours(pointer) ? UnitReallocate : __real_repalloc_huge)(pointer, size);
}

void
__wrap_pfree(void *pointer)
{
	(is_ours(pointer) ? UnitFree : __real_pfree)(pointer);
}

void
__wrap_UnitFail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}
