/*
 * target.h
 *	  A dynamic table that a statement changes. Every change of a row goes
 *	  through the DynTargetXxx functions here.
 */
#ifndef DYN_TARGET_H
#define DYN_TARGET_H

#include "nodes/execnodes.h"

#include "src/fdw/write_plan.h"
#include "src/index/indexer.h"

typedef struct DynUpsert DynUpsert;

/* The ri_FdwState of a dynamic table. */
typedef struct DynTarget
{
	ModifyTableState *mtstate; /* it has no plan under COPY */
	ResultRelInfo *info;
	DynTable *table;
	OnConflictAction on_conflict;
	List *update_columns;	  /* UPDATE: the attnums that the subplan's columns go to */
	List *column_use;		  /* from DynDescribeColumnUse */
	DynWritePlan *write_plan; /* see DynGetWritePlan */

	/* The rest is set by DynStartTarget. */
	DynWriter *writer;
	DynIndexer *indexer;	/* NULL if the table has no index */
	bool has_index_arbiter; /* ON CONFLICT gives way to a unique index */
	CommandId command;
	bool has_checks; /* there is more to check than NOT NULL */
	bool returns_xmax;
	bool writes_patches;
	DynUpsert *upsert;
	TupleTableSlot *plan_row; /* UPDATE: the subplan's current row */
	TupleTableSlot *routed_row;
	DynBuffer key;		  /* of the row being written */
	DynBuffer locked_key; /* of the row being updated or deleted */
} DynTarget;

extern DynTarget *DynOpenTarget(ModifyTableState *mtstate, ResultRelInfo *info);

/*
 * Call before the first row. It cannot be part of opening: the executor sets up
 * RETURNING and ON CONFLICT after that.
 */
extern void DynStartTarget(DynTarget *target);

/* Checks a new row against row security, constraints and partition bounds. */
extern void DynCheckNewRow(DynTarget *target, TupleTableSlot *slot, CmdType operation);

/* Replaces "key" with the key of a row that has passed those checks. */
extern void DynEncodeSlotKey(const DynTarget *target, TupleTableSlot *slot,
							 DynBuffer *key);

/*
 * These two take a checked row whose key is in target->key. Their results are
 * those of DynInsertRow and DynUpsertRow, except that an insert also gives way to
 * an index arbiter. Overwriting is not for a table with indexes.
 */
extern bool DynTargetInsert(DynTarget *target, TupleTableSlot *slot,
							DynLatestRow *existing);
extern bool DynTargetOverwrite(DynTarget *target, TupleTableSlot *slot);

/* The same for a blind upsert that is a patch. False if it must read the row after all.
 */
extern bool DynTargetPatch(DynTarget *target, TupleTableSlot *slot);

/* Checks and adds a row of a table without a key. Returns it with its tablet. */
extern TupleTableSlot *DynTargetAppend(DynTarget *target, TupleTableSlot *slot);

/* These two change the locked row, "old" at target->locked_key. The new one is checked
 * here. */
extern void DynTargetUpdate(DynTarget *target, TupleTableSlot *old, TupleTableSlot *slot);
extern void DynTargetDelete(DynTarget *target, TupleTableSlot *old);

/* Does the statement's SET list name a key column? */
extern bool DynAssignsKey(const DynTarget *target);

/* Fills a slot with a row. It points into "row" and the current memory context. */
extern void DynStoreRow(const DynTable *table, DynRow row, TupleTableSlot *slot);

#endif /* DYN_TARGET_H */
