/*
 * modify.h
 *	  The wrapper's callbacks for INSERT, COPY FROM, UPDATE and DELETE.
 */
#ifndef DYN_MODIFY_H
#define DYN_MODIFY_H

#include "nodes/execnodes.h"

/* Call once a ModifyTable node has its subplan. Does nothing to other tables' nodes. */
extern void DynPrepareModifyTable(ModifyTableState *mtstate);

#endif /* DYN_MODIFY_H */
