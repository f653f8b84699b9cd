/*
 * space.c
 *	  Chooses free blocks, given the used ones. Pure functions.
 */
#include "postgres.h"

#include "src/storage/space.h"

static int
compare_starts(const void *a, const void *b)
{
	BlockNumber left = ((const DynExtent *) a)->start;
	BlockNumber right = ((const DynExtent *) b)->start;

	return (left > right) - (left < right);
}

int
DynChooseExtents(DynExtent *used, int nused, uint32 count, int max_pieces,
				 DynExtent *chosen)
{
	BlockNumber next = 0;
	int nchosen = 0;

	qsort(used, nused, sizeof(DynExtent), compare_starts);
	for (int i = 0; i < nused; i++)
	{
		uint32 gap = used[i].start > next ? used[i].start - next : 0;

		/* A gap is worth a piece if that many like it would hold the rest. */
		if (gap > 0 && (uint64) gap * (max_pieces - nchosen) >= count)
		{
			chosen[nchosen++] = (DynExtent){next, Min(gap, count)};
			if (gap >= count)
				return nchosen;
			count -= gap;
		}
		next = Max(next, used[i].start + used[i].count);
	}

	if ((uint64) next + count > MaxBlockNumber)
		return 0;
	chosen[nchosen++] = (DynExtent){next, count};
	return nchosen;
}

int
DynJoinExtents(DynExtent *extents, int nextents)
{
	int count = 0;

	qsort(extents, nextents, sizeof(DynExtent), compare_starts);
	for (int i = 0; i < nextents; i++)
	{
		if (count > 0 &&
			extents[count - 1].start + extents[count - 1].count == extents[i].start)
			extents[count - 1].count += extents[i].count;
		else
			extents[count++] = extents[i];
	}
	return count;
}

bool
DynExtentsOverlap(DynExtent *extents, int nextents)
{
	qsort(extents, nextents, sizeof(DynExtent), compare_starts);
	for (int i = 1; i < nextents; i++)
	{
		if (extents[i].start < extents[i - 1].start + extents[i - 1].count)
			return true;
	}
	return false;
}

BlockNumber
DynExtentBlock(const DynExtent *extents, int nextents, uint64 index)
{
	for (int i = 0; i < nextents; i++)
	{
		if (index < extents[i].count)
			return extents[i].start + (BlockNumber) index;
		index -= extents[i].count;
	}
	return InvalidBlockNumber;
}

uint64
DynCountBlocks(const DynExtent *extents, int nextents)
{
	uint64 count = 0;

	for (int i = 0; i < nextents; i++)
		count += extents[i].count;
	return count;
}

BlockNumber
DynExtentsEnd(const DynExtent *extents, int nextents)
{
	BlockNumber end = 0;

	for (int i = 0; i < nextents; i++)
		end = Max(end, extents[i].start + extents[i].count);
	return end;
}
