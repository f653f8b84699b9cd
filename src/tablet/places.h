/*
 * places.h
 *	  Remembers where in a stride the keys of other stores belong.
 */
#ifndef DYN_PLACES_H
#define DYN_PLACES_H

#include "src/chunk/vector.h"
#include "src/tablet/cache.h"

typedef struct DynPlaces
{
	DynStride *stride;
	DynCacheKey key;
	bool is_loaded;
	DynBuffer known; /* what the cache had */
	size_t offset;	 /* of the first of those that has not been passed */
	DynBuffer found; /* what has been asked for */
	bool has_news;
} DynPlaces;

extern void DynPlacesInit(DynPlaces *places);

/* "key" names the stride's chunk. */
extern void DynOpenPlaces(DynPlaces *places, DynStride *stride, DynCacheKey key);

/* As DynFindInStride, for ascending keys, from the stride's first row on. */
extern DynCursorStatus DynFindPlace(DynPlaces *places, DynSlice key, uint32 *row,
									bool *is_equal);

/* Leaves what was found for the next scan. */
extern void DynKeepPlaces(const DynPlaces *places);

#endif /* DYN_PLACES_H */
