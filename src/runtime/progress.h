/*
 * progress.h
 *	  What each process is writing into chunks, for dyntable.progress.
 */
#ifndef DYN_PROGRESS_H
#define DYN_PROGRESS_H

#include "datatype/timestamp.h"

#include "src/runtime/types.h"

typedef struct DynProgress
{
	int pid; /* 0 if the entry is idle */
	Oid database;
	Oid storage;
	DynChunkOrigin operation;
	TimestampTz started;
	uint64 versions;
	uint64 bytes;
} DynProgress;

extern void DynProgressInit(void);

/* Starts counting, or goes on if the operation is the same. */
extern void DynProgressStart(Oid storage, DynChunkOrigin operation);
extern void DynProgressAdd(uint64 versions, uint64 bytes);
extern void DynProgressEnd(void);

/* Copies the entry of one of MaxBackends processes; false if it is idle. */
extern bool DynProgressRead(int proc_number, DynProgress *progress);

#endif /* DYN_PROGRESS_H */
