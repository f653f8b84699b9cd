/*
 * computed_value.c
 *	  Computes a generated key column from the values that a scan searches for.
 *
 * A heap table runs no such expression for a reader. So an unknown one is "guarded": it
 * runs as the table's owner, with a search path that the reader cannot choose, and a
 * value that it rejects, as it would have rejected the row, finds nothing instead of
 * failing the query.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "src/fdw/computed_value.h"
#include "src/runtime/compat.h"
#include "src/table/key.h"

struct DynComputer
{
	const DynSchema *schema;
	const List *computation;
	int column;
	ExprContext *context;
	ExprState *state; /* kept only if it is not guarded */
	ParamExecData inputs[DYN_MAX_KEY_COLUMNS];
};

bool
DynDescribeInput(const DynSchema *schema, AttrNumber attnum, DynKeyColumn *column)
{
	const FormData_pg_attribute *attribute = TupleDescAttr(schema->desc, attnum - 1);

	*column = (DynKeyColumn){.attnum = attnum,
							 .type = getBaseType(attribute->atttypid),
							 .collation = attribute->attcollation};
	return (!OidIsValid(column->collation) ||
			get_collation_isdeterministic(column->collation)) &&
		   DynChooseKeyCodec(column) && column->exact;
}

const DynSchema *
DynSchemaWithInputs(const DynSchema *schema, const List *attnums)
{
	DynSchema *copy = palloc(sizeof(DynSchema));

	*copy = *schema;
	for (int i = 0; i < list_length(attnums); i++)
	{
		if (!DynDescribeInput(schema, (AttrNumber) list_nth_int(attnums, i),
							  &copy->keys[DynFirstInput(schema->nkeys) + i]))
			elog(ERROR, "the input of a computed key has changed its type");
	}
	return copy;
}

DynComputer *
DynComputerBegin(const DynSchema *schema, const List *computation, int column)
{
	DynComputer *computer = palloc0(sizeof(DynComputer));

	computer->schema = schema;
	computer->computation = computation;
	computer->column = column;
	computer->context = CreateStandaloneExprContext();
	computer->context->ecxt_param_exec_vals = computer->inputs;
	if (!boolVal(lthird(computation)))
		computer->state = ExecInitExpr(linitial(computation), NULL);
	return computer;
}

static NullableDatum
evaluate_as_owner(const DynComputer *computer)
{
	NullableDatum result;
	ExprState *state;
	Oid user;
	int security;
	int guc_level = NewGUCNestLevel();

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(linitial_oid(lfourth(computer->computation)),
						   security | SECURITY_RESTRICTED_OPERATION);
	(void) set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);

	/* The state of a function that failed cannot be used again. */
	state = ExecInitExpr(expression_planner(linitial(computer->computation)), NULL);
	result.value = ExecEvalExpr(state, computer->context, &result.isnull);
	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
	return result;
}

/* Is the error about the value, rather than about the state of the server? */
static bool
rejects_value(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_PLPGSQL_ERROR;
}

static NullableDatum
evaluate_guarded(const DynComputer *computer)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile NullableDatum result = {.isnull = true};

	if (!DynMayBeginSubtransaction())
		return evaluate_as_owner(computer);

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		result = evaluate_as_owner(computer);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		if (!rejects_value(error->sqlerrcode))
			ReThrowError(error);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	return result;
}

bool
DynCompute(DynComputer *computer, const DynSlice *inputs, DynSlice *result)
{
	const DynKeyColumn *keys = computer->schema->keys;
	MemoryContext caller;
	NullableDatum value;
	DynBuffer encoding;
	ListCell *cell;

	ResetExprContext(computer->context);
	caller = MemoryContextSwitchTo(computer->context->ecxt_per_tuple_memory);
	foreach (cell, DynInputsOf(computer->computation))
	{
		int input = lfirst_int(cell);
		DynByteReader reader = DynMakeByteReader(inputs[input]);

		computer->inputs[input].value = DynReadKeyColumn(&keys[input], &reader);
	}

	if (computer->state != NULL)
		value.value = ExecEvalExpr(computer->state, computer->context, &value.isnull);
	else
		value = evaluate_guarded(computer);
	DynBufferInit(&encoding);
	if (!value.isnull)
		DynEncodeKeyColumn(&keys[computer->column], value.value, &encoding);
	MemoryContextSwitchTo(caller);

	if (value.isnull || encoding.size > DYN_MAX_KEY_SIZE)
		return false;
	*result = DynCopySlice(DynBufferSlice(&encoding));
	return true;
}

void
DynComputerEnd(DynComputer *computer)
{
	FreeExprContext(computer->context, true);
	pfree(computer);
}
