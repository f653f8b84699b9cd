/*
 * repair.h
 *	  Replaces a damaged chunk or journal with what can be read of it.
 *
 * The relation is locked exclusively and its buffers are flushed. Each loss is reported
 * before the manifest changes.
 */
#ifndef DYN_REPAIR_H
#define DYN_REPAIR_H

#include "src/tablet/tablet.h"

/* Versions of the keys in [first, last] may be lost. An empty key is no bound. */
typedef struct DynLoss
{
	uint64 chunk_id; /* 0 outside chunks */
	DynSlice first;
	DynSlice last;
	DynTimestamp since; /* older versions are not affected; DYN_NO_TIMESTAMP if unknown */
} DynLoss;

typedef struct DynRepair
{
	DynTablet *tablet;
	bool is_dry_run;
	void (*report)(void *arg, const DynLoss *loss);
	void *arg;
} DynRepair;

/* The chunk is a copy, and no transaction that it depends on is running. */
extern void DynRepairChunk(const DynRepair *repair, const DynChunk *chunk);
extern void DynRepairJournal(const DynRepair *repair);

/* Keeps new chunks from using it. */
extern void DynRetireDictionary(DynStorage *storage, uint64 id);

/* Overwrites the free pages that a backup or pg_checksums would complain of. */
extern void DynRepairFreePages(DynStorage *storage);

#endif /* DYN_REPAIR_H */
