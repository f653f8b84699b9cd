/*
 * modify.h
 *	  The wrapper's callbacks for INSERT, COPY FROM, UPDATE and DELETE.
 */
#ifndef DYN_MODIFY_H
#define DYN_MODIFY_H

#include "nodes/execnodes.h"

#include "src/table/row.h"

/* Call once a ModifyTable node has its subplan. Does nothing to other tables' nodes. */
extern void DynPrepareModifyTable(ModifyTableState *mtstate);

/* As DynExcuseOverflow, if the scan is of the table that the statement changes. */
extern DynRow DynExcuseScannedOverflow(const ForeignScanState *node, DynRow row);

#endif /* DYN_MODIFY_H */
