/*
 * blob.c
 *	  Byte strings that span pages: chunks and large manifests.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/storage/blob.h"

bool
DynReadBlob(const DynBlob *blob, uint64 offset, size_t size, DynBuffer *bytes)
{
	DynPageLabel label = blob->label;

	bytes->size = 0;

	/* A damaged size must not be allocated. */
	if (!DynHasBlocks(blob->rel, DynPagesFor(size)))
		return false;
	(void) DynBufferReserve(bytes, size);

	while (bytes->size < size)
	{
		size_t start = (offset + bytes->size) % DYN_PAGE_CAPACITY;
		size_t length = Min(size - bytes->size, DYN_PAGE_CAPACITY - start);
		uint64 index = (offset + bytes->size) / DYN_PAGE_CAPACITY;
		BlockNumber block = DynExtentBlock(blob->extents, blob->nextents, index);
		DynSlice payload;
		Buffer buffer;
		bool is_whole;

		CHECK_FOR_INTERRUPTS();

		/* A blob that was freed may since have been truncated away. */
		if (!DynHasBlocks(blob->rel, (uint64) block + 1))
			return false;
		label.index = (uint32) index;
		buffer = DynLockPage(blob->rel, block, &label, BUFFER_LOCK_SHARE, blob->strategy,
							 &payload);
		if (!BufferIsValid(buffer))
			return false;
		is_whole = start + length <= payload.size;
		if (is_whole)
			DynPutBytes(bytes, payload.data + start, length);
		UnlockReleaseBuffer(buffer);
		if (!is_whole)
			return false;
	}
	return true;
}

void
DynWriteBlob(const DynBlob *blob, uint64 offset, DynSlice bytes)
{
	DynPageLabel label = blob->label;

	Assert(offset % DYN_PAGE_CAPACITY == 0);
	DynEnsureBlocks(blob->rel, DynExtentsEnd(blob->extents, blob->nextents));

	label.index = (uint32) (offset / DYN_PAGE_CAPACITY);
	for (size_t done = 0; done < bytes.size; done += DYN_PAGE_CAPACITY, label.index++)
	{
		CHECK_FOR_INTERRUPTS();
		DynWritePage(
			blob->rel, DynExtentBlock(blob->extents, blob->nextents, label.index), &label,
			DynMakeSlice(bytes.data + done, Min(bytes.size - done, DYN_PAGE_CAPACITY)),
			blob->strategy);
	}
}
