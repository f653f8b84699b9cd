/*
 * ddl.h
 *	  Creates, alters, empties and drops dynamic tables.
 */
#ifndef DYN_DDL_H
#define DYN_DDL_H

#include "nodes/parsenodes.h"

extern void DynDdlInit(void);

extern void DynExecForeignTruncate(List *rels, DropBehavior behavior, bool restart_seqs);

#endif /* DYN_DDL_H */
