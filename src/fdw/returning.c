/*
 * returning.c
 *	  What RETURNING may ask of a row beyond its columns.
 *
 * The executor takes every row from ExecForeignInsert for an inserted one, so
 * the two ways to tell an upsert's arms apart, xmax and OLD, need our help.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "src/fdw/returning.h"

bool
DynReturnsXmax(const ResultRelInfo *info)
{
	bool found = false;
	ListCell *cell;

	/* Columns of other tables are the subplan's by now, and have positive numbers. */
	foreach (cell, pull_var_clause((Node *) info->ri_returningList, 0))
	{
		const Var *var = lfirst_node(Var, cell);
		bool supported = var->varattno == MaxTransactionIdAttributeNumber;

		if (var->varattno >= 0 || var->varattno == TableOidAttributeNumber)
			continue;
#if PG_VERSION_NUM >= 180000
		supported = supported && var->varreturningtype != VAR_RETURNING_OLD;
#endif
		if (!supported)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot return system column \"%s\" of dynamic table \"%s\"",
						   NameStr(SystemAttributeDefinition(var->varattno)->attname),
						   RelationGetRelationName(info->ri_RelationDesc)),
					errhint("Identify rows by their key."));
		found = true;
	}
	return found;
}

TupleTableSlot *
DynWithXmax(EState *estate, ResultRelInfo *info, TupleTableSlot *slot, bool locked)
{
	TupleTableSlot *result = ExecGetReturningSlot(estate, info);

	if (result != slot)
		ExecCopySlot(result, slot);
	HeapTupleHeaderSetXmax(ExecFetchSlotHeapTuple(result, true, NULL)->t_data,
						   locked ? GetCurrentTransactionId() : InvalidTransactionId);
	return result;
}

#if PG_VERSION_NUM >= 180000

/* Stands in for the RETURNING projection, which it calls with OLD put right. */
typedef struct OldSupplier
{
	ProjectionInfo projection;
	ProjectionInfo *original;
	TupleTableSlot *old_row;
} OldSupplier;

static Datum
project_with_old(ExprState *state, ExprContext *econtext, bool *isnull)
{
	const OldSupplier *supplier = state->evalfunc_private;
	ExprState *original = &supplier->original->pi_state;

	original->flags &= ~(EEO_FLAG_OLD_IS_NULL | EEO_FLAG_NEW_IS_NULL);
	if (TTS_EMPTY(supplier->old_row))
		original->flags |= EEO_FLAG_OLD_IS_NULL;
	else
		econtext->ecxt_oldtuple = supplier->old_row;
	return original->evalfunc(original, econtext, isnull);
}

#endif

bool
DynReturnsOld(const ResultRelInfo *info)
{
#if PG_VERSION_NUM >= 180000
	return info->ri_projectReturning != NULL &&
		   (info->ri_projectReturning->pi_state.flags & EEO_FLAG_HAS_OLD) != 0;
#else
	return false;
#endif
}

void
DynSupplyOld(ResultRelInfo *info, TupleTableSlot *old_row)
{
#if PG_VERSION_NUM >= 180000
	OldSupplier *supplier = palloc(sizeof(OldSupplier));

	supplier->original = info->ri_projectReturning;
	supplier->old_row = old_row;
	supplier->projection = *supplier->original;
	supplier->projection.pi_state.evalfunc = project_with_old;
	supplier->projection.pi_state.evalfunc_private = supplier;
	info->ri_projectReturning = &supplier->projection;
#endif
}
