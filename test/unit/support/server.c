/*
 * server.c
 *	  Stand-ins for the server's memory and error functions.
 *
 * Every allocation is one malloc that ends where it does, so ASan sees overruns.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "test/unit/support/unit.h"

typedef struct Allocation
{
	struct Allocation *previous;
	struct Allocation *next;
	size_t size;
} Allocation;

MemoryContext CurrentMemoryContext = NULL;

static Allocation allocations = {&allocations, &allocations, 0};
static size_t allocated = 0;
static size_t peak_allocated = 0;
static const char *error_message = NULL;

void *
MemoryContextAllocHuge(MemoryContext context, Size size)
{
	Allocation *allocation;

	CHECK(context != UNUSABLE_CONTEXT);
	allocation = malloc(sizeof(Allocation) + size);
	CHECK(allocation != NULL);
	allocation->size = size;
	allocation->previous = &allocations;
	allocation->next = allocations.next;
	allocations.next->previous = allocation;
	allocations.next = allocation;
	allocated += size;
	peak_allocated = Max(peak_allocated, allocated);
	return allocation + 1;
}

void *
MemoryContextAlloc(MemoryContext context, Size size)
{
	CHECK(AllocSizeIsValid(size));
	return MemoryContextAllocHuge(context, size);
}

void *
palloc(Size size)
{
	return MemoryContextAlloc(CurrentMemoryContext, size);
}

void *
palloc0(Size size)
{
	return memset(palloc(size), 0, size);
}

void
pfree(void *pointer)
{
	Allocation *allocation = (Allocation *) pointer - 1;

	allocation->previous->next = allocation->next;
	allocation->next->previous = allocation->previous;
	allocated -= allocation->size;
	free(allocation);
}

void *
repalloc_huge(void *pointer, Size size)
{
	void *moved = MemoryContextAllocHuge(NULL, size);

	memcpy(moved, pointer, Min(size, ((Allocation *) pointer - 1)->size));
	pfree(pointer);
	return moved;
}

void *
repalloc(void *pointer, Size size)
{
	CHECK(AllocSizeIsValid(size));
	return repalloc_huge(pointer, size);
}

void
UnitFreeAll(void)
{
	Allocation *next;

	for (Allocation *current = allocations.next; current != &allocations; current = next)
	{
		next = current->next;
		pfree(current + 1);
	}
}

size_t
UnitPeakMemory(void)
{
	size_t peak = peak_allocated;

	peak_allocated = allocated;
	return peak;
}

bool
errstart(int elevel, const char *domain)
{
	return elevel >= ERROR;
}

bool
errstart_cold(int elevel, const char *domain)
{
	return errstart(elevel, domain);
}

void
errfinish(const char *filename, int lineno, const char *funcname)
{
	UnitRaise(error_message, filename, lineno);
}

int
errcode(int sqlerrcode)
{
	return 0;
}

int
errmsg(const char *fmt, ...)
{
	error_message = fmt;
	return 0;
}

int
errmsg_internal(const char *fmt, ...)
{
	error_message = fmt;
	return 0;
}

int
errdetail(const char *fmt, ...)
{
	return 0;
}

void
ExceptionalCondition(const char *conditionName,
#if PG_VERSION_NUM < 160000
					 const char *errorType,
#endif
					 const char *fileName, int lineNumber)
{
	UnitFail(conditionName, fileName, lineNumber);
}
