/*
 * column_summary.c
 *	  Reads what a column chunk says of each of its columns as a whole.
 */
#include "postgres.h"

#include "src/chunk/column_root.h"
#include "src/chunk/encoder.h"
#include "src/chunk/held_block.h"
#include "src/chunk/summary_block.h"

static const char *const encoding_names[DYN_ENCODING_COUNT] = {
	[DYN_ENCODING_STRIPE_DICTIONARY] = "stripe dictionary",
	[DYN_ENCODING_DICTIONARY] = "dictionary",
	[DYN_ENCODING_DECIMAL] = "decimal",
	[DYN_ENCODING_CONSTANT] = "constant",
	[DYN_ENCODING_SPARSE] = "sparse",
	[DYN_ENCODING_RUNS] = "run length",
	[DYN_ENCODING_DELTA] = "delta",
	[DYN_ENCODING_BITS] = "bit packing",
	[DYN_ENCODING_PLANES] = "byte planes",
	[DYN_ENCODING_NIBBLES] = "nibbles",
	[DYN_ENCODING_PLAIN] = "plain"};

static const char *
name_encodings(uint32 encodings)
{
	DynBuffer names;

	DynBufferInit(&names);
	for (int encoding = 0; encoding < DYN_ENCODING_COUNT; encoding++)
	{
		if ((encodings >> encoding & 1) == 0)
			continue;
		if (names.size > 0)
			DynPutBytes(&names, ", ", strlen(", "));
		DynPutBytes(&names, encoding_names[encoding], strlen(encoding_names[encoding]));
	}
	DynPutByte(&names, '\0');
	return (const char *) names.data;
}

static DynCursorStatus
fetch_summary(DynCursorFrame *frame, DynHeldBlock *held)
{
	DynCursorStatus status =
		DynHoldBlock(held, frame, frame->layout.root_offset, frame->layout.size, true);
	DynIndexBlock root;
	const char *problem;

	if (status != DYN_CURSOR_OK)
		return status;
	problem = DynColumnRootOpen(&root, DynBufferSlice(&held->bytes));
	if (problem != NULL)
		return DynCursorDamaged(frame, held->offset, problem);
	return DynHoldBlock(held, frame, DynSummaryOffset(&root), frame->layout.filter_offset,
						true);
}

/* The bounds of bytes point into the block. */
static bool
read_summary(DynSlice block, DynColumnSummary **columns, int *ncolumns)
{
	DynByteReader reader = DynMakeByteReader(block);

	if (!DynGetSummaryHead(&reader, ncolumns))
		return false;
	*columns = palloc(sizeof(DynColumnSummary) * *ncolumns);
	for (int column = 0; column < *ncolumns; column++)
	{
		DynColumnSummary *summary = &(*columns)[column];
		uint32 encodings;

		if (!DynGetSummaryEntry(&reader, summary, &encodings))
			return false;
		summary->column = column;
		summary->encodings = name_encodings(encodings);
	}
	return true;
}

DynCursorStatus
DynSummarizeColumns(const DynChunkLayout *layout, DynBlockFetch fetch, void *arg,
					DynColumnSummary **columns, int *ncolumns, const char **problem)
{
	DynCursorFrame frame = {.access = {.fetch = fetch, .arg = arg},
							.layout = *layout,
							.serial = 1,
							.context = CurrentMemoryContext};
	DynHeldBlock held;
	DynCursorStatus status;

	DynHeldBlockInit(&held, &frame);
	status = fetch_summary(&frame, &held);
	if (status == DYN_CURSOR_OK &&
		!read_summary(DynBufferSlice(&held.bytes), columns, ncolumns))
		status = DynCursorDamaged(&frame, held.offset, "summary block is invalid");
	*problem = frame.problem;
	return status;
}
