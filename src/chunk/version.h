/*
 * version.h
 *	  One version of one row: the unit that every store holds.
 */
#ifndef DYN_VERSION_H
#define DYN_VERSION_H

#include "src/runtime/types.h"

/* Stored in three bits. */
typedef enum DynVersionKind
{
	DYN_VERSION_ROW = 0,	   /* the value is a whole row */
	DYN_VERSION_TOMBSTONE = 1, /* the value is empty, or says where the row moved */
	DYN_VERSION_LOCK = 2,	   /* changes nothing: a row lock of an open transaction */
	DYN_VERSION_PATCH = 3	   /* changes some columns; see src/tablet/patch.h */
} DynVersionKind;

#define DYN_LAST_VERSION_KIND DYN_VERSION_PATCH

/* A version's tag is stored in six bits: its kind, a lock mode and the "fresh" flag. */
#define DYN_TAG_KIND_MASK 0x07
#define DYN_TAG_LOCK_SHIFT 3
#define DYN_TAG_LOCK_MASK 0x18 /* the LockTupleMode that its writer held */
#define DYN_TAG_FRESH 0x20	   /* an insert: not a later state of the previous row */
#define DYN_TAG_MASK 0x3F

/* Versions sort by key, then newest first by (timestamp, sequence). */
typedef struct DynVersion
{
	DynSlice key;
	DynSlice value;
	DynTimestamp timestamp;
	DynXid xid;		 /* DYN_NO_XID once every snapshot sees the version */
	uint64 sequence; /* orders the writes of one transaction; 0 once needless */
	uint8 tag;
} DynVersion;

static inline DynVersionKind
DynTagKind(uint8 tag)
{
	return (DynVersionKind) (tag & DYN_TAG_KIND_MASK);
}

/* Is a, a version of the same key as b, the newer one? */
static inline bool
DynVersionIsNewer(const DynVersion *a, const DynVersion *b)
{
	return a->timestamp != b->timestamp ? a->timestamp > b->timestamp
										: a->sequence > b->sequence;
}

#endif /* DYN_VERSION_H */
