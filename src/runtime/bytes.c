/*
 * bytes.c
 *	  The out-of-line part of DynBuffer.
 */
#include "postgres.h"

#include "src/runtime/bytes.h"

#define MIN_CAPACITY 64

void
DynBufferGrow(DynBuffer *buffer, size_t extra)
{
	size_t capacity = Max(buffer->size + extra, Max(buffer->capacity * 2, MIN_CAPACITY));

	if (buffer->data == NULL)
		buffer->data = MemoryContextAllocHuge(buffer->context, capacity);
	else
		buffer->data = repalloc_huge(buffer->data, capacity);
	buffer->capacity = capacity;
}

/* Returns the memory; the buffer stays usable. */
void
DynBufferFree(DynBuffer *buffer)
{
	if (buffer->data != NULL)
		pfree(buffer->data);
	buffer->data = NULL;
	buffer->size = 0;
	buffer->capacity = 0;
}
