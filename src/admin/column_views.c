/*
 * column_views.c
 *	  The function behind the views of columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/chunk/column_summary.h"
#include "src/runtime/compat.h"
#include "src/table/describe.h"
#include "src/table/shape.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/job.h"

PG_FUNCTION_INFO_V1(dyntable_column_status);

typedef struct Listing
{
	DynResult *result;
	const DynTable *table;
	DynReadStats stats;
	DynFetcher fetcher;
	const DynChunk *chunk;
	uint64 last_id; /* chunks up to this one have been listed */
} Listing;

static bool
may_read_column(Oid relid, AttrNumber attnum)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
		   pg_attribute_aclcheck(relid, attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

static char *
print_decimal(int64 value, int scale)
{
	return DynPrintValue(NUMERICOID,
						 NumericGetDatum(int64_div_fast_to_numeric(value, scale)));
}

/* A text that was cut short may end inside a character. */
static char *
print_bound(Oid type, const DynColumnSummary *summary, DynCell cell)
{
	const char *bytes = (const char *) cell.bytes.data;
	int size = (int) cell.bytes.size;

	if (summary->type == DYN_TYPE_NUMERIC)
		return print_decimal(cell.integer, summary->stats.scale);
	if (summary->type != DYN_TYPE_BYTES)
		return DynPrintValue(type, DynDatumOfBits(cell.integer, summary->length));
	if (summary->length > 0)
		return size == summary->length
				   ? DynPrintValue(type, PointerGetDatum(DynCopySlice(cell.bytes).data))
				   : NULL;
	if (type != BYTEAOID)
		size = pg_encoding_verifymbstr(GetDatabaseEncoding(), bytes, size);
	return DynPrintValue(type, PointerGetDatum(cstring_to_text_with_len(bytes, size)));
}

static char *
print_sum(Oid type, const DynColumnSummary *summary)
{
	const DynColumnStats *stats = &summary->stats;

	if (summary->type == DYN_TYPE_FLOAT)
		return DynPrintValue(FLOAT8OID, Float8GetDatum(stats->float_sum));
	if (stats->has_sum && (DynIsIntegerType(type) || type == NUMERICOID))
		return print_decimal(stats->sum, stats->scale);
	return NULL;
}

/* These may be of rows long deleted, so SELECT alone is not enough. */
static void
add_values(DynResult *result, const DynTable *table, const DynColumnSummary *summary)
{
	const DynColumnStats *stats = &summary->stats;
	DynKeyColumn column;
	bool is_shown = DynOwnsRelation(RelationGetRelid(table->rel)) && stats->values > 0 &&
					DynComparisonOf(table->schema, (AttrNumber) (summary->column + 1),
									&column) == DYN_COMPARES_ORDER;
	bool has_bounds = is_shown && stats->has_bounds;

	DynResultText(result,
				  has_bounds ? print_bound(column.type, summary, stats->min) : NULL);
	DynResultText(result,
				  has_bounds ? print_bound(column.type, summary, stats->max) : NULL);
	DynResultText(result, is_shown ? print_sum(column.type, summary) : NULL);
}

static void
add_column(const Listing *listing, const DynColumnSummary *summary)
{
	const DynTable *table = listing->table;
	const DynShape *shape = table->options.format.shape;
	DynResult *result = listing->result;
	int index = summary->column;

	/* After a rollback, the number may have gone to another column. */
	if (index >= shape->ncolumns || shape->columns[index].is_dropped ||
		shape->columns[index].type != summary->type ||
		shape->columns[index].length != summary->length ||
		!may_read_column(RelationGetRelid(table->rel), (AttrNumber) (index + 1)))
		return;

	DynResultText(result, NameStr(TupleDescAttr(table->schema->desc, index)->attname));
	DynResultBigint(result, listing->chunk->id);
	DynResultText(result, summary->encodings);
	DynResultBigint(result, summary->stored_bytes);
	DynResultBigint(result, summary->bloom_filter_bytes);
	DynResultBigint(result, summary->stats.values);
	DynResultBigint(result, summary->stats.nulls);
	add_values(result, table, summary);
	DynResultEndRow(result);
}

static bool
fetch_block(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded)
{
	Listing *listing = arg;

	return DynFetchBlock(&listing->fetcher, listing->chunk, block, is_index, decoded);
}

/* False if the manifest has changed. */
static bool
list_chunk(Listing *listing)
{
	DynColumnSummary *columns;
	const char *problem;
	int ncolumns;
	DynCursorStatus status = DynSummarizeColumns(&listing->chunk->layout, fetch_block,
												 listing, &columns, &ncolumns, &problem);

	if (status == DYN_CURSOR_DAMAGED)
		DynChunkDamaged(&listing->fetcher.tablet->storage, listing->chunk,
						listing->chunk->layout.root_offset, problem);
	for (int i = 0; status == DYN_CURSOR_OK && i < ncolumns; i++)
		add_column(listing, &columns[i]);
	return status == DYN_CURSOR_OK;
}

/* Going by id, it lists no chunk twice, whatever compaction does meanwhile. */
static const DynChunk *
next_chunk(const DynManifest *manifest, uint64 last_id)
{
	const DynChunk *next = NULL;

	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		if (chunk->layout.kind == DYN_CHUNK_COLUMNS && !DynChunkIsPending(chunk) &&
			chunk->id > last_id && (next == NULL || chunk->id < next->id))
			next = chunk;
	}
	return next;
}

static void
list_columns(void *arg)
{
	Listing *listing = arg;
	DynTablet *tablet = DynTabletOpen(listing->table->storage, &listing->table->options);

	DynFetcherInit(&listing->fetcher, tablet, &listing->stats);
	while ((listing->chunk = next_chunk(tablet->storage.manifest, listing->last_id)) !=
		   NULL)
	{
		DynEnterJobContext();
		if (list_chunk(listing))
			listing->last_id = listing->chunk->id;
		else
			DynStorageRefresh(&tablet->storage);
		DynLeaveJobContext();
	}
}

Datum
dyntable_column_status(PG_FUNCTION_ARGS)
{
	Listing listing = {.result = DynResultBegin(fcinfo)};
	DynTable *table = DynOpenMonitoredTable(PG_GETARG_OID(0));

	if (table == NULL)
		return (Datum) 0;
	listing.table = table;
	DynWarnOfDamage(DynAttemptRead(list_columns, &listing));
	DynCloseMonitoredTable(table);
	return (Datum) 0;
}
