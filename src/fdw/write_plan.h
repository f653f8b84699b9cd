/*
 * write_plan.h
 *	  What a statement reads and changes of each row, and so how it must lock it.
 */
#ifndef DYN_WRITE_PLAN_H
#define DYN_WRITE_PLAN_H

#include "nodes/execnodes.h"

#include "src/table/table.h"
#include "src/table/total.h"

/* How one column changes. */
typedef struct DynAssignment
{
	AttrNumber attnum;
	DynAction action; /* DYN_ACTION_SET unless it is a delta */

	/* Where the operand is. With neither, it is the column of the new row. */
	Expr *expr;		   /* over an upsert's "excluded" */
	AttrNumber column; /* of an UPDATE's subplan */
	ExprState *state;  /* of "expr", once it is needed */
} DynAssignment;

/* For a table with aggregates or lock groups. */
typedef struct DynWritePlan
{
	const DynTable *table;
	List *assignments;
	const char **readers; /* for each column, what needs its value, or NULL */

	/* Set by DynChooseLock. */
	DynGroupLock lock;
	const char *reason; /* why any of the lock is exclusive */
	bool reads;			/* some column outside the key */
	bool is_blind;		/* an upsert can write its patch without reading the row */
	Bitmapset *unread;	/* columns that are overwritten or deleted unread */
} DynWritePlan;

extern DynWritePlan *DynCreateWritePlan(const DynTable *table);
extern DynAssignment *DynAddAssignment(DynWritePlan *plan, AttrNumber attnum,
									   DynAction action);

/* The attnums that an expression uses of the row with this varno, or of any if 0. */
extern List *DynListColumns(Node *node, int varno);

/* An attnum of 0 stands for all columns. */
extern void DynNoteReads(DynWritePlan *plan, const List *attnums, const char *reader);

/*
 * Adds what the table's definition and the statement's other clauses need, and
 * decides. With a "reason", the lock is on the whole row.
 */
extern void DynChooseLock(DynWritePlan *plan, const ResultRelInfo *info,
						  CmdType operation, const char *reason);

static inline bool
DynLocksWholeRow(const DynWritePlan *plan)
{
	return plan->lock.exclusive == DYN_ALL_GROUPS;
}

#endif /* DYN_WRITE_PLAN_H */
