/*
 * patch_body.c
 *	  What a patch does to a row: steps on its columns.
 *
 * A body names columns by number and says what to do, so it keeps its meaning
 * when their options change. The bytes are described in docs/format-chunks.md.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "src/table/overflow.h"
#include "src/table/patch_body.h"
#include "src/tablet/patch.h"

/* A row that steps are being applied to. */
typedef struct Fold
{
	const DynSchema *schema;
	bool exists;
	DynTotal *totals;
} Fold;

static bool
is_integer_operand(const DynSchema *schema, const DynStep *step)
{
	return DynOperandType(step->action,
						  TupleDescAttr(schema->desc, step->attnum - 1)->atttypid) ==
		   INT8OID;
}

DynSlice
DynEncodePatchBody(const DynSchema *schema, const DynPatchBody *body)
{
	DynBuffer bytes;
	DynBuffer operand;

	DynBufferInit(&bytes);
	DynBufferInit(&operand);
	DynPutSlice(&bytes, body->fallback);
	DynPutVarint(&bytes, body->nsteps);
	for (const DynStep *step = body->steps; step < body->steps + body->nsteps; step++)
	{
		operand.size = 0;
		if (step->action != DYN_ACTION_SET_NULL && is_integer_operand(schema, step))
			DynPutVarint(&operand, DynZigzag(DatumGetInt64(step->operand)));
		else if (step->action != DYN_ACTION_SET_NULL)
			DynEncodeColumn(schema, step->attnum, step->operand, &operand);
		DynPutVarint(&bytes, step->attnum);
		DynPutByte(&bytes, step->action);
		DynPutSlice(&bytes, DynBufferSlice(&operand));
	}
	DynCheckRowSize(bytes.size, schema->table_name);
	return DynBufferSlice(&bytes);
}

static bool
decode_operand(const DynSchema *schema, DynSlice bytes, DynStep *step)
{
	DynByteReader reader = DynMakeByteReader(bytes);

	step->operand = (Datum) 0;
	if (step->action == DYN_ACTION_SET_NULL)
		return true;
	if (!is_integer_operand(schema, step))
		return DynDecodeColumn(schema, step->attnum, bytes, &step->operand);
	step->operand = Int64GetDatum(DynUnzigzag(DynGetVarint(&reader)));
	return !reader.failed;
}

/* Leaves out the steps on dropped columns, and room for "spare" more. */
static DynPatchBody
decode_body(const DynSchema *schema, DynSlice bytes, int spare)
{
	DynByteReader reader = DynMakeByteReader(bytes);
	DynPatchBody body = {.fallback = DynGetSlice(&reader)};
	uint64 count = DynGetVarint(&reader);

	if (reader.failed || count > DynBytesLeft(&reader))
		DynReportInvalidRow(schema);
	body.steps = palloc((count + spare) * sizeof(DynStep));
	for (uint64 i = 0; i < count; i++)
	{
		DynStep *step = &body.steps[body.nsteps];
		uint64 attnum = DynGetVarint(&reader);
		uint8 action = DynGetByte(&reader);
		DynSlice operand = DynGetSlice(&reader);

		if (reader.failed || attnum < 1 || attnum > (uint64) schema->desc->natts ||
			action > DYN_LAST_ACTION)
			DynReportInvalidRow(schema);
		if (schema->columns[attnum - 1].place != DYN_COLUMN_IN_ROW)
			continue;
		*step = (DynStep){.attnum = (AttrNumber) attnum, .action = (DynAction) action};
		if (!DynActionIsPossible(step->action,
								 TupleDescAttr(schema->desc, attnum - 1)->atttypid) ||
			!decode_operand(schema, operand, step))
			DynReportInvalidRow(schema);
		body.nsteps++;
	}
	return body;
}

static void
set_row(Fold *fold, DynSlice value)
{
	fold->exists = value.size > 0;
	if (fold->exists)
		fold->totals = DynDecodeTotals(fold->schema, value);
}

static void
apply_body(Fold *fold, const DynPatchBody *body)
{
	if (!fold->exists)
	{
		set_row(fold, body->fallback);
		return;
	}
	for (const DynStep *step = body->steps; step < body->steps + body->nsteps; step++)
		DynApplyStep(TupleDescAttr(fold->schema->desc, step->attnum - 1), step,
					 &fold->totals[step->attnum - 1]);
}

static DynSlice
get_row(const Fold *fold)
{
	return fold->exists ? DynEncodeTotals(fold->schema, fold->totals)
						: DynMakeSlice(NULL, 0);
}

DynSlice
DynApplyPatchBody(const DynSchema *schema, const DynPatchBody *body, DynSlice value)
{
	Fold fold = {.schema = schema};

	set_row(&fold, value);
	apply_body(&fold, body);
	return get_row(&fold);
}

static void
append_step(const DynSchema *schema, DynPatchBody *body, const DynStep *next)
{
	bool overwrites =
		next->action == DYN_ACTION_SET || next->action == DYN_ACTION_SET_NULL;
	DynStep *last = NULL;
	int kept = 0;

	for (int i = 0; i < body->nsteps; i++)
	{
		if (body->steps[i].attnum == next->attnum && overwrites)
			continue;
		body->steps[kept] = body->steps[i];
		if (body->steps[kept++].attnum == next->attnum)
			last = &body->steps[kept - 1];
	}
	body->nsteps = kept;

	if (last == NULL ||
		!DynCombineSteps(TupleDescAttr(schema->desc, next->attnum - 1), last, next))
		body->steps[body->nsteps++] = *next;
}

DynSlice
DynCombinePatchBodies(const DynSchema *schema, DynSlice first, const DynPatchBody *next)
{
	DynPatchBody body = decode_body(schema, first, next->nsteps);

	body.fallback = DynApplyPatchBody(schema, next, body.fallback);
	for (int i = 0; i < next->nsteps; i++)
		append_step(schema, &body, &next->steps[i]);
	return DynEncodePatchBody(schema, &body);
}

/*
 * Goes by the storage relation's columns, which a worker can read without locking
 * the table. Those that are kept in the key are null to it, and stay so.
 */
static void
apply_patches(Relation storage, const DynSlice *bodies, int count, DynBuffer *row)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "dyntable fold",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Fold fold = {.schema = DynBuildSchema(RelationGetRelationName(storage),
										  RelationGetDescr(storage), 0, NULL)};

	/* A comparison may look at the catalogs, and so have the descriptor rebuilt. */
	PinTupleDesc(fold.schema->desc);
	set_row(&fold, DynBufferSlice(row));
	for (int i = 0; i < count; i++)
	{
		DynPatchBody body = decode_body(fold.schema, bodies[i], 0);

		CHECK_FOR_INTERRUPTS();
		apply_body(&fold, &body);
	}
	DynBufferSet(row, get_row(&fold));

	ReleaseTupleDesc(fold.schema->desc);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
DynPatchBodyInit(void)
{
	dyn_apply_patches_hook = apply_patches;
}
