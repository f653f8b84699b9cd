/*
 * index_stats.c
 *	  Gathers statistics on the expressions of a table's indexes.
 *
 * ANALYZE does that for a table's own indexes, but these belong to the storage
 * relation. The statistics go where it would put them, under the index's OID.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_statistic.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/syscache.h"

#include "src/fdw/index_stats.h"
#include "src/index/index.h"
#include "src/runtime/compat.h"

typedef struct Sample
{
	const DynTable *table;
	HeapTuple *rows;
	int count;
	double total_rows;
} Sample;

/* Leaves compute_stats unset if the type has no statistics. */
static VacAttrStats *
prepare_statistics(const DynIndex *index, int column)
{
	VacAttrStats *stats = palloc0(sizeof(VacAttrStats));
	Node *expr = (Node *) index->columns[column].expr;
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(exprType(expr)));
	Form_pg_type type;
	bool is_analyzable;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", exprType(expr));
	type = (Form_pg_type) GETSTRUCT(tuple);

#if PG_VERSION_NUM >= 170000
	stats->attstattarget = -1;
#else
	stats->attr = palloc0(sizeof(FormData_pg_attribute));
	stats->attr->attstattarget = -1;
#endif
	stats->attrtypid = type->oid;
	stats->attrtypmod = exprTypmod(expr);
	stats->attrtype = type;
	stats->attrcollid = index->columns[column].key.collation;
	stats->anl_context = CurrentMemoryContext;
	stats->tupattnum = column + 1;
	for (int i = 0; i < STATISTIC_NUM_SLOTS; i++)
	{
		stats->statypid[i] = type->oid;
		stats->statyplen[i] = type->typlen;
		stats->statypbyval[i] = type->typbyval;
		stats->statypalign[i] = type->typalign;
	}

	is_analyzable =
		OidIsValid(type->typanalyze)
			? DatumGetBool(OidFunctionCall1(type->typanalyze, PointerGetDatum(stats)))
			: std_typanalyze(stats);
	if (!is_analyzable)
		stats->compute_stats = NULL;
	return stats;
}

static void
evaluate_expression(VacAttrStats *stats, Expr *expr, const Sample *sample)
{
	ExprState *state = ExecInitExpr(expr, NULL);
	ExprContext *context = CreateStandaloneExprContext();
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(sample->table->rel), &TTSOpsHeapTuple);

	stats->exprvals = palloc0(sizeof(Datum) * sample->count);
	stats->exprnulls = palloc(sizeof(bool) * sample->count);
	for (int i = 0; i < sample->count; i++)
	{
		Datum value;

		DynAnalyzeDelayPoint();
		context->ecxt_scantuple = ExecStoreHeapTuple(sample->rows[i], slot, false);
		value = ExecEvalExprSwitchContext(state, context, &stats->exprnulls[i]);
		if (!stats->exprnulls[i])
			stats->exprvals[i] =
				datumCopy(value, stats->attrtype->typbyval, stats->attrtype->typlen);
		ResetExprContext(context);
	}
	ExecDropSingleTupleTableSlot(slot);
	FreeExprContext(context, true);
}

static Datum
fetch_value(VacAttrStats *stats, int row, bool *isnull)
{
	*isnull = stats->exprnulls[row];
	return stats->exprvals[row];
}

static void
fill_slot(const VacAttrStats *stats, int slot, Datum *values, bool *isnull)
{
	int count = stats->numnumbers[slot];
	Datum *numbers = palloc(sizeof(Datum) * count);

	values[Anum_pg_statistic_stakind1 - 1 + slot] = Int16GetDatum(stats->stakind[slot]);
	values[Anum_pg_statistic_staop1 - 1 + slot] = ObjectIdGetDatum(stats->staop[slot]);
	values[Anum_pg_statistic_stacoll1 - 1 + slot] =
		ObjectIdGetDatum(stats->stacoll[slot]);

	for (int i = 0; i < count; i++)
		numbers[i] = Float4GetDatum(stats->stanumbers[slot][i]);
	isnull[Anum_pg_statistic_stanumbers1 - 1 + slot] = count == 0;
	if (count > 0)
		values[Anum_pg_statistic_stanumbers1 - 1 + slot] =
			PointerGetDatum(construct_array(numbers, count, FLOAT4OID, sizeof(float4),
											true, TYPALIGN_INT));

	isnull[Anum_pg_statistic_stavalues1 - 1 + slot] = stats->numvalues[slot] == 0;
	if (stats->numvalues[slot] > 0)
		values[Anum_pg_statistic_stavalues1 - 1 + slot] = PointerGetDatum(construct_array(
			stats->stavalues[slot], stats->numvalues[slot], stats->statypid[slot],
			stats->statyplen[slot], stats->statypbyval[slot], stats->statypalign[slot]));
}

static void
store_statistics(const VacAttrStats *stats, Oid index_id)
{
	Relation catalog = table_open(StatisticRelationId, RowExclusiveLock);
	Datum values[Natts_pg_statistic] = {0};
	bool isnull[Natts_pg_statistic] = {0};
	Datum attnum = Int16GetDatum((AttrNumber) stats->tupattnum);
	HeapTuple old = SearchSysCacheCopy(STATRELATTINH, ObjectIdGetDatum(index_id), attnum,
									   BoolGetDatum(false), 0);
	HeapTuple tuple;

	values[Anum_pg_statistic_starelid - 1] = ObjectIdGetDatum(index_id);
	values[Anum_pg_statistic_staattnum - 1] = attnum;
	values[Anum_pg_statistic_stainherit - 1] = BoolGetDatum(false);
	values[Anum_pg_statistic_stanullfrac - 1] = Float4GetDatum(stats->stanullfrac);
	values[Anum_pg_statistic_stawidth - 1] = Int32GetDatum(stats->stawidth);
	values[Anum_pg_statistic_stadistinct - 1] = Float4GetDatum(stats->stadistinct);
	for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
		fill_slot(stats, slot, values, isnull);

	tuple = heap_form_tuple(RelationGetDescr(catalog), values, isnull);
	if (HeapTupleIsValid(old))
		CatalogTupleUpdate(catalog, &old->t_self, tuple);
	else
		CatalogTupleInsert(catalog, tuple);
	table_close(catalog, RowExclusiveLock);
}

static void
analyze_column(const DynIndex *index, int column, const Sample *sample)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable index statistics", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	VacAttrStats *stats = prepare_statistics(index, column);

	if (stats->compute_stats != NULL)
	{
		evaluate_expression(stats, index->columns[column].expr, sample);
		stats->compute_stats(stats, fetch_value, sample->count, sample->total_rows);
	}
	if (stats->stats_valid)
	{
		store_statistics(stats, DynIndexId(index));
		CommandCounterIncrement();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
DynAnalyzeIndexes(const DynTable *table, HeapTuple *rows, int count, double total_rows)
{
	List *indexes = DynOpenIndexes(table, DYN_INDEX_VALID, AccessShareLock);
	Sample sample = {table, rows, count, total_rows};
	ListCell *cell;

	foreach (cell, indexes)
	{
		const DynIndex *index = lfirst(cell);

		/* The planner makes no use of a partial index's statistics. */
		for (int i = 0; i < index->ncolumns && index->predicate == NIL && count > 0; i++)
		{
			if (index->columns[i].key.attnum == InvalidAttrNumber)
				analyze_column(index, i, &sample);
		}
	}
	DynCloseIndexes(indexes);
}
