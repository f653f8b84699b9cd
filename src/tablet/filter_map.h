/*
 * filter_map.h
 *	  Where in the cache this backend last found the blocks of each chunk's key filter.
 */
#ifndef DYN_FILTER_MAP_H
#define DYN_FILTER_MAP_H

#include "src/tablet/cache.h"
#include "src/tablet/tablet.h"

/* The part of a filter that answers for a key. The cache may overwrite it at any time. */
typedef struct DynFilterLine
{
	const uint8 *bytes; /* NULL if its place is not known */
	DynCachePlace place;
} DynFilterLine;

typedef enum DynFilterAnswer
{
	DYN_FILTER_ABSENT,
	DYN_FILTER_MAYBE,
	DYN_FILTER_UNREAD
} DynFilterAnswer;

/* Goes by what is remembered, and starts loading the line. */
extern DynFilterLine DynRecallFilterLine(const DynTablet *tablet, const DynChunk *chunk,
										 uint64 hash);

/* Asks the cache, and remembers its answer. */
extern DynFilterLine DynFindFilterLine(const DynTablet *tablet, const DynChunk *chunk,
									   uint64 hash);

/* An old block counts as unread, so that the caller gets it whole and so renews it. */
extern DynFilterAnswer DynReadFilterLine(DynFilterLine line, uint64 hash);

#endif /* DYN_FILTER_MAP_H */
