/*
 * test_space.c
 *	  The choice of free blocks.
 */
#include "postgres.h"

#include "src/storage/space.h"
#include "test/unit/support/unit.h"

#define MAX_USED 40
#define MAX_PIECES 6

static void
chosen_blocks_are_free_and_enough(void)
{
	for (int round = 0; round < 20000; round++)
	{
		DynExtent extents[MAX_USED + MAX_PIECES];
		int nused = (int) UnitRandomBelow(MAX_USED);
		int max_pieces = 1 + (int) UnitRandomBelow(MAX_PIECES);
		uint32 count = 1 + (uint32) UnitRandomBelow(50);
		BlockNumber end = 0;
		int nchosen;

		for (int i = nused - 1; i >= 0; i--)
		{
			extents[i] = (DynExtent){end + (BlockNumber) UnitRandomBelow(12),
									 1 + (uint32) UnitRandomBelow(9)};
			end = extents[i].start + extents[i].count;
		}
		nchosen = DynChooseExtents(extents, nused, count, max_pieces, extents + nused);
		CHECK(nchosen >= 1 && nchosen <= max_pieces);
		CHECK(DynCountBlocks(extents + nused, nchosen) == count);
		CHECK(DynExtentsEnd(extents + nused, nchosen) <= end + count);
		CHECK(!DynExtentsOverlap(extents, nused + nchosen));
	}
}

static void
gaps_are_used_before_the_file_grows(void)
{
	DynExtent used[] = {{20, 5}, {0, 1}, {2, 3}, {10, 4}};
	DynExtent chosen[2];

	CHECK(DynChooseExtents(used, lengthof(used), 6, 1, chosen) == 1 &&
		  chosen[0].start == 14);
	CHECK(DynChooseExtents(used, lengthof(used), 9, 2, chosen) == 2);
	CHECK(DynExtentBlock(chosen, 2, 4) == 9 && DynExtentBlock(chosen, 2, 5) == 14);
	CHECK(DynExtentBlock(chosen, 2, 9) == InvalidBlockNumber);
}

static void
overlaps_and_the_last_block_are_noticed(void)
{
	DynExtent overlapping[] = {{7, 2}, {1, 7}};
	DynExtent full = {0, MaxBlockNumber - 1};
	DynExtent chosen;

	CHECK(DynExtentsOverlap(overlapping, lengthof(overlapping)));
	CHECK(DynChooseExtents(&full, 1, 2, 1, &chosen) == 0);
}

int
main(void)
{
	RUN(chosen_blocks_are_free_and_enough);
	RUN(gaps_are_used_before_the_file_grows);
	RUN(overlaps_and_the_last_block_are_noticed);
	return UnitFinish();
}
