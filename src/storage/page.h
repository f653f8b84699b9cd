/*
 * page.h
 *	  Standard pages that name their owner.
 */
#ifndef DYN_PAGE_H
#define DYN_PAGE_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "src/runtime/bytes.h"

/* A storage relation is named after its table. */
#define DYN_STORAGE_SUFFIX "$storage"
#define DYN_QUEUE_SUFFIX "$queue"

#define DYN_DAMAGE_HINT                                                                  \
	"dyntable.verify() lists all damage, and dyntable.salvage() drops it."

typedef enum DynPageKind
{
	DYN_PAGE_BLANK = 0, /* replaces a damaged page that was free */
	DYN_PAGE_META = 1,
	DYN_PAGE_MANIFEST = 2, /* owner: its generation */
	DYN_PAGE_JOURNAL = 3,  /* owner: the page's number in the journal */
	DYN_PAGE_CHUNK = 4,	   /* owner: the chunk's id */
	DYN_PAGE_CLOCK = 5,
	DYN_PAGE_ANNEX = 6 /* owner: the id of a hunk chunk or dictionary */
} DynPageKind;

/* Follows PostgreSQL's page header, in the same byte order. */
typedef struct DynPageLabel
{
	uint64 storage_id;
	uint64 owner;
	uint32 index; /* among the owner's pages */
	uint32 kind;
} DynPageLabel;

/* The payload runs from the label to pd_lower. */
#define DYN_PAGE_PAYLOAD_START (MAXALIGN(SizeOfPageHeaderData) + sizeof(DynPageLabel))
#define DYN_PAGE_CAPACITY (BLCKSZ - DYN_PAGE_PAYLOAD_START)

static inline uint64
DynPagesFor(uint64 bytes)
{
	return (bytes + DYN_PAGE_CAPACITY - 1) / DYN_PAGE_CAPACITY;
}

extern void DynPageInit(void);

/* The table's name without a look at the catalogs; a long one comes out shortened. */
extern char *DynGuessTableName(Relation rel);

/* Raises XX001 for the page of kind DYN_PAGE_CLOCK. */
extern void DynClockDamaged(void);

/* Grows the relation with zeroes to at least this many blocks. */
extern void DynEnsureBlocks(Relation rel, BlockNumber nblocks);

/*
 * Locks an existing block and points *payload into it. Returns InvalidBuffer if
 * it has another label, as after its owner was freed.
 */
extern Buffer DynLockPage(Relation rel, BlockNumber block, const DynPageLabel *label,
						  int lock_mode, BufferAccessStrategy strategy,
						  DynSlice *payload);

/* A block as the file has it, however damaged. */
typedef struct DynRawPage
{
	bool is_valid; /* PostgreSQL would accept it */
	DynPageLabel label;
	uint8 payload[DYN_PAGE_CAPACITY]; /* with the zeroes after its end */
} DynRawPage;

/*
 * Reads past shared buffers, which the caller has flushed under an exclusive lock.
 * A block past the end reads as zeroes.
 */
extern void DynReadRawPage(Relation rel, BlockNumber block, DynRawPage *raw);

/* Replaces an existing block, unread, and logs its image. */
extern void DynWritePage(Relation rel, BlockNumber block, const DynPageLabel *label,
						 DynSlice payload, BufferAccessStrategy strategy);

/* These two change the payload of an exclusively locked page, and log the change. */
extern void DynChangePage(Relation rel, Buffer buffer, DynSlice payload);
extern void DynAppendToPage(Relation rel, Buffer buffer, DynSlice bytes);

/* Has the relation, which the caller has locked, at least so many? */
extern bool DynHasBlocks(Relation rel, uint64 nblocks);

/*
 * Gives a relation that has never been written its block 0. Returns false if it
 * has none and cannot get one, which happens during recovery and in a parallel worker.
 */
extern bool DynEnsureFirstPage(Relation rel, const DynPageLabel *label,
							   void (*fill)(DynBuffer *payload));

#endif /* DYN_PAGE_H */
