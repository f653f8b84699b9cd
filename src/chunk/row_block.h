/*
 * row_block.h
 *	  The data blocks of a row chunk. Internal to src/chunk.
 */
#ifndef DYN_ROW_BLOCK_H
#define DYN_ROW_BLOCK_H

#include "src/chunk/cursor.h"

/* Entries come in runs of this many, and the first of a run has its whole key. */
#define DYN_RUN_LENGTH 16

typedef struct DynRowBlockBuilder
{
	DynBuffer bytes;
	DynBuffer restarts; /* where each run starts, as stored */
	uint32 count;
	DynTimestamp base_timestamp;
	DynXid base_xid;
	uint64 dictionary; /* that some of its rows are packed with, or 0 */
} DynRowBlockBuilder;

/* The start of one run, decoded so that stepping back need not decode it again. */
typedef struct DynDecodedRun
{
	uint32 first; /* the number of its first entry */
	uint32 count;
	DynSlice bodies[DYN_RUN_LENGTH];
	size_t key_starts[DYN_RUN_LENGTH + 1];
	DynBuffer keys;
} DynDecodedRun;

typedef struct DynRowBlockReader
{
	DynSlice entries;
	const uint8 *restarts;
	uint32 count;
	DynTimestamp base_timestamp;
	DynXid base_xid;
	uint64 dictionary;

	uint32 position;   /* the number of the current entry */
	const uint8 *next; /* where that entry ends */
	DynBuffer key;	   /* its key */
	DynSlice packed;   /* its value if that is packed; otherwise "data" is NULL */
	DynBuffer unpacked;
	DynDecodedRun run;
} DynRowBlockReader;

static inline size_t
DynCommonPrefix(DynSlice a, DynSlice b)
{
	size_t limit = Min(a.size, b.size);
	size_t size = 0;

	while (limit - size >= sizeof(uint64) &&
		   memcmp(a.data + size, b.data + size, sizeof(uint64)) == 0)
		size += sizeof(uint64);
	while (size < limit && a.data[size] == b.data[size])
		size++;
	return size;
}

extern void DynRowBlockBuilderInit(DynRowBlockBuilder *block);

/*
 * Appends an entry up to its value, which the caller must make follow.
 * "shared" bytes of the key equal those of the key before. If the value is
 * packed, "dictionary" is not 0.
 */
extern void DynRowBlockStartEntry(DynRowBlockBuilder *block, const DynVersion *version,
								  size_t shared, uint64 dictionary);

/* Appends the footer. The bytes returned last until the next entry starts a block. */
extern DynSlice DynRowBlockFinish(DynRowBlockBuilder *block);

extern void DynRowBlockReaderInit(DynRowBlockReader *reader);

/* The functions below return false if the block is damaged. */
extern bool DynRowBlockOpen(DynRowBlockReader *reader, DynSlice bytes);

/* To the first version whose key is >= key; if there is none, position is count. */
extern bool DynRowBlockSeek(DynRowBlockReader *reader, DynSlice key, DynVersion *version);

/* To the entry after the current one, which must not be the last. */
extern bool DynRowBlockNext(DynRowBlockReader *reader, DynVersion *version);

/* To any entry. Stepping backward this way takes amortized constant time. */
extern bool DynRowBlockMoveTo(DynRowBlockReader *reader, uint32 position,
							  DynVersion *version);

/* Unpacks the current entry's value, if it is packed. */
extern DynCursorStatus DynRowBlockLoad(DynRowBlockReader *reader,
									   DynDictionaryFetch fetch, void *arg,
									   DynVersion *version);

#endif /* DYN_ROW_BLOCK_H */
