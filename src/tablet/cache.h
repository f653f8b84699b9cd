/*
 * cache.h
 *	  The shared cache of decoded blocks.
 */
#ifndef DYN_CACHE_H
#define DYN_CACHE_H

#include "src/runtime/bytes.h"

/*
 * Flags in a key's offset. Blocks of in-memory tables are resident: they have half of the
 * cache to themselves from when the first is put. They may be kept as they are stored.
 */
#define DYN_CACHE_RESIDENT (UINT64CONST(1) << 63)
#define DYN_CACHE_STORED (UINT64CONST(1) << 62)

/* Not a block, but a list from places.c. */
#define DYN_CACHE_PLACES (UINT64CONST(1) << 61)

/* Chunks never change and their ids are not reused, so entries never go stale. */
typedef struct DynCacheKey
{
	uint64 storage; /* its id, XOR dyn_cache_salt */
	uint64 chunk;
	uint64 offset;
} DynCacheKey;

/* Tells apart the copies of a database, which share storage ids. */
extern uint64 dyn_cache_salt;

extern void DynCacheInit(void);

/* Has it room for so many resident blocks, of this size together? */
extern bool DynCacheCanKeep(uint64 bytes, uint64 blocks);

/* Copies the block, or returns false and leaves junk. */
extern bool DynCacheGet(const DynCacheKey *key, DynBuffer *block);

/* For reading a block of a known size where it lies. */
typedef uint64 DynCachePlace;
#define DYN_NO_CACHE_PLACE 0

extern DynCachePlace DynCacheLocate(const DynCacheKey *key, size_t size);
extern const uint8 *DynCacheBytes(DynCachePlace place);

/* To be asked after reading. If not, the bytes may have been junk. */
extern bool DynCacheIsFresh(DynCachePlace place);

/* May decline: a resident block, only for its size. */
extern void DynCachePut(const DynCacheKey *key, DynSlice block);

#endif /* DYN_CACHE_H */
