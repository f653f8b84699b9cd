/*
 * two_phase.h
 *	  Gives a prepared transaction's pending chunks their timestamp as it commits.
 */
#ifndef DYN_TWO_PHASE_H
#define DYN_TWO_PHASE_H

#include "nodes/pg_list.h"

#include "src/runtime/types.h"

typedef struct DynFinish
{
	DynTimestamp timestamp;
	List *logs;		 /* the storage relations of ordered tables that it has locked */
	List *exclusive; /* the relations that it locks outright, ... */
	List *files;	 /* ... and their files before it commits */
} DynFinish;

/* Call these around COMMIT PREPARED and ROLLBACK PREPARED. */
extern DynFinish DynBeforeFinishPrepared(const char *gid, bool commit);
extern void DynAfterFinishPrepared(const DynFinish *finish);

#endif /* DYN_TWO_PHASE_H */
