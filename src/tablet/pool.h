/*
 * pool.h
 *	  The shared memory of all dynamic stores, in equal segments.
 */
#ifndef DYN_POOL_H
#define DYN_POOL_H

#define DYN_SEGMENT_SIZE ((size_t) 32 * 1024)

/* The head of a segment; its user's bytes follow. */
typedef struct DynSegment
{
	struct DynSegment *next;
} DynSegment;

extern void DynPoolInit(void);

/* NULL when the pool is empty. */
extern DynSegment *DynPoolTake(void);

/* Takes back a list of segments. */
extern void DynPoolReturn(DynSegment *segments);

extern size_t DynPoolTotalBytes(void);
extern size_t DynPoolFreeBytes(void);

#endif /* DYN_POOL_H */
