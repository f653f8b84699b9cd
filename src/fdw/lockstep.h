/*
 * lockstep.h
 *	  Locks each row of an UPDATE or DELETE on its way into ModifyTable.
 */
#ifndef DYN_LOCKSTEP_H
#define DYN_LOCKSTEP_H

#include "src/fdw/target.h"

/* The state of a result relation, or NULL if that is not a dynamic table. */
typedef DynTarget *(*DynTargetGetter)(const ResultRelInfo *info);

/*
 * From now on the node's subplan yields a dynamic table's row only in its latest
 * version, and locked, with its key in the target's locked_key.
 */
extern void DynInstallLockStep(ModifyTableState *mtstate, DynTargetGetter get_target);

#endif /* DYN_LOCKSTEP_H */
