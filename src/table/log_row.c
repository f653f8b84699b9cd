/*
 * log_row.c
 *	  The columns in which a row of an ordered table shows where it stands.
 *
 * Only "$timestamp" is ever stored, and only in a row that was restored or rewritten.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "src/table/log_row.h"

static const char *const column_names[DYN_LOG_COLUMN_COUNT] = {
	[DYN_LOG_TABLET] = "$tablet_index",
	[DYN_LOG_ROW] = "$row_index",
	[DYN_LOG_TIMESTAMP] = "$timestamp",
	[DYN_LOG_WEIGHT] = "$cumulative_data_weight",
};

DynLogColumn
DynLogColumnNamed(const char *name)
{
	DynLogColumn column = 0;

	while (column < DYN_LOG_COLUMN_COUNT && strcmp(name, column_names[column]) != 0)
		column++;
	return column;
}

void
DynResolveLogColumns(DynSchema *schema)
{
	for (int i = 0; i < schema->desc->natts && schema->nkeys == 0; i++)
	{
		const FormData_pg_attribute *attribute = TupleDescAttr(schema->desc, i);
		DynLogColumn column = DynLogColumnNamed(NameStr(attribute->attname));

		if (column == DYN_LOG_COLUMN_COUNT)
			continue;
		if (attribute->atttypid != INT8OID)
			ereport(
				ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of ordered table \"%s\" must be of type bigint",
						column_names[column], schema->table_name)));
		schema->has_log_columns = true;
		schema->log_columns[column] = (AttrNumber) (i + 1);
		if (column != DYN_LOG_TIMESTAMP)
			schema->columns[i].place = DYN_COLUMN_NOWHERE;
	}
}

/* Timestamps must not descend, even if the dump came from a clock that was ahead. */
static DynTimestamp
choose_timestamp(Datum stored, bool isnull, DynTimestamp commit)
{
	return isnull ? commit : Min((DynTimestamp) DatumGetInt64(stored), commit);
}

DynTimestamp
DynLogTimestamp(const DynSchema *schema, DynSlice value, DynTimestamp commit)
{
	AttrNumber attnum = schema->log_columns[DYN_LOG_TIMESTAMP];
	Datum stored;
	bool isnull;

	if (attnum == InvalidAttrNumber ||
		!DynPeekColumn(schema, (DynRow){.value = value}, attnum, &stored, &isnull))
		return commit;
	return choose_timestamp(stored, isnull, commit);
}

void
DynFillLogColumns(const DynSchema *schema, const DynLogPlace *place, int natts,
				  Datum *values, bool *isnull)
{
	const uint64 numbers[DYN_LOG_COLUMN_COUNT] = {
		[DYN_LOG_TABLET] = place->key.log,
		[DYN_LOG_ROW] = place->key.start.row,
		[DYN_LOG_WEIGHT] = DynLogKeyEnd(place->key).weight,
	};

	for (DynLogColumn column = 0; column < DYN_LOG_COLUMN_COUNT; column++)
	{
		int i = schema->log_columns[column] - 1;

		if (i < 0 || i >= natts)
			continue;
		values[i] = Int64GetDatum(
			(int64) (column == DYN_LOG_TIMESTAMP
						 ? choose_timestamp(values[i], isnull[i], place->timestamp)
						 : numbers[column]));
		isnull[i] = column != DYN_LOG_TABLET && place->key.start.row >= DYN_FIRST_OWN_ROW;
	}
}

/* As YTsaurus counts it. */
uint64
DynLogRowWeight(const DynSchema *schema, const Datum *values, const bool *isnull)
{
	uint64 weight = 1;

	for (int i = 0; i < schema->desc->natts; i++)
	{
		const DynColumn *column = &schema->columns[i];

		if (i + 1 == schema->log_columns[DYN_LOG_TIMESTAMP] ||
			i + 1 == schema->log_columns[DYN_LOG_WEIGHT])
			weight += sizeof(int64);
		else if (isnull[i] || column->place != DYN_COLUMN_IN_ROW)
			continue;
		else if (column->length < 0)
			weight += toast_raw_datum_size(values[i]) - VARHDRSZ;
		else
			weight += column->by_value && column->length > 1 ? sizeof(int64)
															 : (size_t) column->length;
	}
	return weight;
}

char *
DynDescribeLogKey(const DynChunk *chunk, DynSlice key)
{
	DynLogKey decoded = DynDecodeLogKey(key);

	if (chunk == NULL || !chunk->is_placed || decoded.log < 0)
		return NULL;
	return psprintf("(%d, %llu)", chunk->log,
					(unsigned long long) DynShiftPoint(
						decoded.start, DynChunkFirstRow(chunk).start, chunk->place)
						.row);
}

int
DynCheckTabletIndex(const DynTable *table, int64 tablet, int count)
{
	if (tablet < 0 || tablet >= count)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("dynamic table \"%s\" has no tablet %lld",
							   RelationGetRelationName(table->rel), (long long) tablet),
						errhint("Use a tablet index from 0 to %d.", count - 1)));
	return (int) tablet;
}

int
DynRouteRow(const DynTable *table, const Datum *values, const bool *isnull)
{
	const AttrNumber *attnums = table->schema->log_columns;
	int count = table->options.tablet_count;

	for (DynLogColumn column = DYN_LOG_ROW; column < DYN_LOG_COLUMN_COUNT; column++)
	{
		if (attnums[column] != InvalidAttrNumber && !isnull[attnums[column] - 1])
			ereport(
				ERROR,
				(errcode(ERRCODE_GENERATED_ALWAYS),
				 errmsg(
					 "cannot insert a value into column \"%s\" of ordered table \"%s\"",
					 column_names[column], RelationGetRelationName(table->rel)),
				 errdetail("A row gets it when its transaction commits."),
				 errhint("Leave the column out, or give it NULL.")));
	}

	if (attnums[DYN_LOG_TABLET] != InvalidAttrNumber &&
		!isnull[attnums[DYN_LOG_TABLET] - 1])
		return DynCheckTabletIndex(
			table, DatumGetInt64(values[attnums[DYN_LOG_TABLET] - 1]), count);
	return count > 1 ? (int) (DynMixHash(MyProcPid) % count) : 0;
}
