/*
 * memory.c
 *	  Memory that can be freed all at once, as a memory context's can.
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

StaticAssertDecl(sizeof(Allocation) == UNIT_ALLOCATION_HEADER, "the header has changed");

static Allocation allocations = {&allocations, &allocations, 0};
static size_t allocated = 0;
static size_t peak_allocated = 0;

void *
UnitAllocate(size_t size)
{
	Allocation *allocation;

	CHECK(size <= MaxAllocHugeSize);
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

void
UnitFree(void *pointer)
{
	Allocation *allocation = (Allocation *) pointer - 1;

	allocation->previous->next = allocation->next;
	allocation->next->previous = allocation->previous;
	allocated -= allocation->size;
	free(allocation);
}

void *
UnitReallocate(void *pointer, size_t size)
{
	void *moved = UnitAllocate(size);

	memcpy(moved, pointer, Min(size, ((Allocation *) pointer - 1)->size));
	UnitFree(pointer);
	return moved;
}

void
UnitFreeAll(void)
{
	Allocation *next;

	for (Allocation *current = allocations.next; current != &allocations; current = next)
	{
		next = current->next;
		UnitFree(current + 1);
	}
}

size_t
UnitPeakMemory(void)
{
	size_t peak = peak_allocated;

	peak_allocated = allocated;
	return peak;
}
