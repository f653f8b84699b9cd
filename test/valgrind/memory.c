/*
 * memory.c
 *	  Tells valgrind what we allocate and free, and has it check what we store.
 *
 * A packaged server is built without USE_VALGRIND, so the memory that it recycles would
 * count as initialized. The linker sends our calls here.
 */
#include "postgres.h"

#include <valgrind/memcheck.h>

#include "src/storage/page.h"

/* The most that GetMemoryChunkSpace adds to the usable size, in any kind of context. */
#define MAX_CHUNK_HEADER 24

#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

WRAP(palloc);
WRAP(MemoryContextAlloc);
WRAP(MemoryContextAllocHuge);
WRAP(repalloc);
WRAP(repalloc_huge);
WRAP(pfree);
WRAP(DynWritePage);
WRAP(DynChangePage);
WRAP(DynAppendToPage);

static void *
forget_from(void *pointer, Size start, Size end)
{
	if (start < end)
		(void) VALGRIND_MAKE_MEM_UNDEFINED((char *) pointer + start, end - start);
	return pointer;
}

void *
__wrap_palloc(Size size)
{
	return forget_from(__real_palloc(size), 0, size);
}

void *
__wrap_MemoryContextAlloc(MemoryContext context, Size size)
{
	return forget_from(__real_MemoryContextAlloc(context, size), 0, size);
}

void *
__wrap_MemoryContextAllocHuge(MemoryContext context, Size size)
{
	return forget_from(__real_MemoryContextAllocHuge(context, size), 0, size);
}

void *
__wrap_repalloc(void *pointer, Size size)
{
	Size old_size = GetMemoryChunkSpace(pointer);

	return forget_from(__real_repalloc(pointer, size), old_size, size);
}

void *
__wrap_repalloc_huge(void *pointer, Size size)
{
	Size old_size = GetMemoryChunkSpace(pointer);

	return forget_from(__real_repalloc_huge(pointer, size), old_size, size);
}

void
__wrap_pfree(void *pointer)
{
	Size space = GetMemoryChunkSpace(pointer);

	__real_pfree(forget_from(pointer, 0, space - Min(space, MAX_CHUNK_HEADER)));
}

static DynSlice
checked(DynSlice bytes)
{
	(void) VALGRIND_CHECK_MEM_IS_DEFINED(bytes.data, bytes.size);
	return bytes;
}

void
__wrap_DynWritePage(Relation rel, BlockNumber block, const DynPageLabel *label,
					DynSlice payload, BufferAccessStrategy strategy)
{
	__real_DynWritePage(rel, block, label, checked(payload), strategy);
}

void
__wrap_DynChangePage(Relation rel, Buffer buffer, DynSlice payload)
{
	__real_DynChangePage(rel, buffer, checked(payload));
}

void
__wrap_DynAppendToPage(Relation rel, Buffer buffer, DynSlice bytes)
{
	__real_DynAppendToPage(rel, buffer, checked(bytes));
}
