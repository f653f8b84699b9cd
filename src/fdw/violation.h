/*
 * violation.h
 *	  The errors of writing and locking, worded as for a heap table.
 */
#ifndef DYN_VIOLATION_H
#define DYN_VIOLATION_H

#include "executor/tuptable.h"
#include "nodes/nodes.h"

#include "src/table/table.h"

extern void DynReportDuplicateKey(const DynTable *table, TupleTableSlot *slot);

/* 40001, for a row that others updated or deleted since the snapshot. */
extern void DynReportConcurrentChange(bool deleted);

/* 27000, for a row that a command nested in this UPDATE or DELETE has changed. */
extern void DynReportTriggeredChange(CmdType operation);

#define DYN_MERGE_ALTERNATIVES                                                           \
	"INSERT ... ON CONFLICT, UPDATE ... FROM or DELETE ... USING"

/* For a MERGE that reaches the table through its parent. */
extern void DynRefuseMerge(Relation rel);

/* Refuses "action" if the table has no key. */
extern void DynRequireKey(const DynTable *table, const char *action);

#endif /* DYN_VIOLATION_H */
