/*
 * shmem.h
 *	  Lets each part of the engine ask for shared memory and locks.
 */
#ifndef DYN_SHMEM_H
#define DYN_SHMEM_H

#include "storage/lwlock.h"

typedef struct DynShmemArea
{
	const char *name; /* also the wait event of its locks */
	Size (*size)(void);
	int nlocks;

	/* Receives cache-aligned memory, which it must initialize if "is_new". */
	void (*attach)(void *memory, LWLockPadded *locks, bool is_new);
} DynShmemArea;

extern void DynShmemInit(void);
extern void DynRegisterShmem(const DynShmemArea *area);

#endif /* DYN_SHMEM_H */
