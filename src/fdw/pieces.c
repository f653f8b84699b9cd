/*
 * pieces.c
 *	  The key space, in pieces that the participants of a parallel scan take in turn.
 *
 * The first piece has no lower bound and the last no upper one. So they cover every key
 * wherever the cuts are, and a cut that is out of date costs only balance.
 */
#include "postgres.h"

#include "port/atomics.h"

#include "src/fdw/pieces.h"

#define BYTES_PER_PIECE 256

struct DynPieces
{
	pg_atomic_uint64 taken;
	uint32 count;

	/* Where each piece's lower bound ends among the bytes that follow this array. */
	uint32 ends[FLEXIBLE_ARRAY_MEMBER];
};

size_t
DynPiecesSize(int count)
{
	return offsetof(DynPieces, ends) + (size_t) count * BYTES_PER_PIECE;
}

/* If only every "stride"th cut is made. */
static size_t
room_needed(const DynSlice *cuts, int ncuts, int stride)
{
	size_t size = offsetof(DynPieces, ends) + sizeof(uint32);

	for (int i = stride - 1; i < ncuts; i += stride)
		size += sizeof(uint32) + cuts[i].size;
	return size;
}

static uint8 *
bytes_of(DynPieces *pieces)
{
	return (uint8 *) &pieces->ends[pieces->count];
}

void
DynCutPieces(DynPieces *pieces, size_t size, const DynSlice *cuts, int ncuts)
{
	int stride = 1;

	while (room_needed(cuts, ncuts, stride) > size)
		stride++;

	pg_atomic_init_u64(&pieces->taken, 0);
	pieces->count = ncuts / stride + 1;
	pieces->ends[0] = 0;
	for (uint32 i = 1; i < pieces->count; i++)
	{
		DynSlice cut = cuts[i * stride - 1];

		memcpy(bytes_of(pieces) + pieces->ends[i - 1], cut.data, cut.size);
		pieces->ends[i] = pieces->ends[i - 1] + cut.size;
	}
}

static DynSlice
bound_before(DynPieces *pieces, uint64 index)
{
	if (index == 0 || index == pieces->count)
		return DynMakeSlice(NULL, 0);
	return DynMakeSlice(bytes_of(pieces) + pieces->ends[index - 1],
						pieces->ends[index] - pieces->ends[index - 1]);
}

bool
DynTakePiece(DynPieces *pieces, DynKeyRange *piece)
{
	uint64 index = pg_atomic_fetch_add_u64(&pieces->taken, 1);

	if (index >= pieces->count)
		return false;
	*piece = (DynKeyRange){bound_before(pieces, index), bound_before(pieces, index + 1)};
	return true;
}
