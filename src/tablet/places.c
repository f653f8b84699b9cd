/*
 * places.c
 *	  Remembers where in a stride the keys of other stores belong.
 *
 * Until they are compacted, every scan looks for the same fresh keys, and that takes
 * decoding the stride's. A chunk never changes, so a key's place in it holds for any
 * view. The cache keeps a list of varints, twice the row plus whether it has the key,
 * each followed by the key as a slice.
 */
#include "postgres.h"

#include "src/tablet/places.h"

/* Later keys are left out. */
#define MAX_LIST_SIZE ((size_t) 32 * 1024)

void
DynPlacesInit(DynPlaces *places)
{
	DynBufferInit(&places->known);
	DynBufferInit(&places->found);
}

void
DynOpenPlaces(DynPlaces *places, DynStride *stride, DynCacheKey key)
{
	places->stride = stride;
	places->key = key;
	places->key.offset = DYN_CACHE_PLACES | stride->id;
	places->is_loaded = places->has_news = false;
	places->offset = places->found.size = 0;
}

static bool
recall(DynPlaces *places, DynSlice key, uint64 *place)
{
	const DynBuffer *known = &places->known;
	int order = -1;

	while (order < 0 && places->offset < known->size)
	{
		DynByteReader reader = DynMakeByteReader(
			DynMakeSlice(known->data + places->offset, known->size - places->offset));

		*place = DynGetVarint(&reader);
		order = DynSliceCompare(DynGetSlice(&reader), key);
		if (order <= 0)
			places->offset = reader.next - known->data;
	}
	return order == 0;
}

DynCursorStatus
DynFindPlace(DynPlaces *places, DynSlice key, uint32 *row, bool *is_equal)
{
	bool has_room = places->found.size < MAX_LIST_SIZE;
	uint64 place;

	if (!places->is_loaded && !DynCacheGet(&places->key, &places->known))
		places->known.size = 0;
	places->is_loaded = true;

	if (!recall(places, key, &place))
	{
		DynCursorStatus status = DynFindInStride(places->stride, key, row, is_equal);

		if (status != DYN_CURSOR_OK)
			return status;
		place = 2 * (uint64) *row + *is_equal;
		places->has_news |= has_room;
	}
	*row = (uint32) (place / 2);
	*is_equal = place % 2 != 0;
	if (has_room)
	{
		DynPutVarint(&places->found, place);
		DynPutSlice(&places->found, key);
	}
	return DYN_CURSOR_OK;
}

void
DynKeepPlaces(const DynPlaces *places)
{
	if (places->has_news)
		DynCachePut(&places->key, DynBufferSlice(&places->found));
}
