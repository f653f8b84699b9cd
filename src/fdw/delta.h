/*
 * delta.h
 *	  Recognizes an assignment that applies a column's aggregate to the column.
 */
#ifndef DYN_DELTA_H
#define DYN_DELTA_H

#include "nodes/primnodes.h"

#include "src/table/column_options.h"
#include "src/table/total.h"

/*
 * Takes what is assigned to a column, in which the row's Vars have this varno.
 * Returns NULL, or an expression for the operand of *action. That may be
 * evaluated besides the assignment, or in its place.
 */
extern Expr *DynMatchDelta(Expr *assigned, int varno, const FormData_pg_attribute *column,
						   DynAggregate aggregate, DynAction *action);

/* Would evaluating it once more, or once less, go unnoticed? */
extern bool DynIsRepeatable(Expr *expr);

#endif /* DYN_DELTA_H */
