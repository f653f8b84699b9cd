/*
 * chunk_writer.h
 *	  Stores versions as one chunk after another, each with its hunks and dictionary.
 */
#ifndef DYN_CHUNK_WRITER_H
#define DYN_CHUNK_WRITER_H

#include "src/tablet/tablet.h"

typedef struct DynChunkWriter DynChunkWriter;

/* It lives in the current memory context. */
extern DynChunkWriter *DynChunkWriterCreate(DynTablet *tablet, DynChunkOrigin origin);

/* The chunk has its id and lower bound. It gets all that tells of its bytes. */
extern void DynChunkWriterStart(DynChunkWriter *writer, DynChunk *chunk);

/* A row may have references, which the writer keeps or replaces. */
extern void DynChunkWriterAdd(DynChunkWriter *writer, DynVersion version);
extern bool DynChunkWriterIsFull(const DynChunkWriter *writer);
extern void DynChunkWriterFinish(DynChunkWriter *writer);

/*
 * In the edit that lists the finished chunks: adds their annexes, and returns the
 * bytes.
 */
extern uint64 DynChunkWriterList(DynChunkWriter *writer, DynManifest *manifest);

#endif /* DYN_CHUNK_WRITER_H */
