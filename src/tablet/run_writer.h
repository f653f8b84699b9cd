/*
 * run_writer.h
 *	  Writes sorted versions into reserved blocks, as a run of chunks.
 */
#ifndef DYN_RUN_WRITER_H
#define DYN_RUN_WRITER_H

#include "src/tablet/retention.h"
#include "src/tablet/tablet.h"

/* The transaction that a run of bulk chunks belongs to. */
typedef struct DynRunOwner
{
	DynXid xid;
	DynXid pending_xid;		/* it, or one of its subtransactions */
	DynTimestamp timestamp; /* if it has one yet */
} DynRunOwner;

typedef struct DynRunWriter DynRunWriter;

/* It lives in the current memory context. "owner" is NULL for committed versions. */
extern DynRunWriter *DynRunWriterCreate(DynTablet *tablet, DynChunkOrigin origin,
										const DynRunOwner *owner);
extern uint64 DynRunWriterId(const DynRunWriter *writer);

/* Before the first version: its chunks are to fill a gap in a run that exists. */
extern void DynRunWriterJoin(DynRunWriter *writer, uint64 run);

/* "command" matters in bulk chunks only. */
extern void DynRunWriterAdd(DynRunWriter *writer, const DynVersion *version,
							CommandId command);

/* Adds what DynRetain keeps. */
extern void DynRunWriterRetain(DynRunWriter *writer, DynRetention *retention,
							   DynVersion *version, bool is_new_key);

/* Will the next new key start another chunk? */
extern bool DynRunWriterIsFull(const DynRunWriter *writer);

/* Ends the current chunk, if any. True if there are chunks to list. */
extern bool DynRunWriterCut(DynRunWriter *writer);

/* In an edit, after a cut: adds the new chunks, and returns their bytes. */
extern uint64 DynRunWriterList(DynRunWriter *writer, DynManifest *manifest);

#endif /* DYN_RUN_WRITER_H */
