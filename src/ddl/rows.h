/*
 * rows.h
 *	  Reads, checks and loads whole tables, for DDL and for dumps.
 */
#ifndef DYN_ROWS_H
#define DYN_ROWS_H

#include "executor/tuptable.h"
#include "storage/buffile.h"
#include "utils/snapshot.h"
#include "utils/tuplestore.h"

#include "src/runtime/types.h"
#include "src/table/log_row.h"

typedef struct DynRowReader DynRowReader;
typedef struct DynRowLoader DynRowLoader;

typedef enum DynCheckKind
{
	DYN_CHECK_NOT_NULL,
	DYN_CHECK_CONSTRAINT,
	DYN_CHECK_PARTITION
} DynCheckKind;

/* Something that the catalogs claim about every row. */
typedef struct DynCheck
{
	DynCheckKind kind;
	char *name; /* of the column or constraint */
	Expr *expr;
} DynCheck;

/* Reads as DynScanBegin does, into a virtual slot. A row lasts until the next call. */
extern DynRowReader *DynReadBegin(const DynTable *table, Snapshot snapshot,
								  DynTimestamp timestamp);
extern bool DynReadRow(DynRowReader *reader, TupleTableSlot *slot);
extern void DynReadEnd(DynRowReader *reader);

/* The table's valid constraints and partition bounds, as a list of DynCheck. */
extern List *DynListChecks(Relation rel);

/* Raises an error unless the table's latest rows pass the checks. */
extern void DynValidateRows(Relation rel, List *checks);

extern bool DynHasRows(Relation rel);

/*
 * Loading computes generated columns and applies the checks, but fires no trigger.
 * It works in any state.
 */
extern DynRowLoader *DynLoadBegin(Relation rel, CommandId command, bool skip_duplicates);
extern void DynLoadRow(DynRowLoader *loader, TupleTableSlot *slot);
extern void DynLoadEnd(DynRowLoader *loader);

/* Takes what DynLogCopyNext gives. Nobody else may be appending. */
extern void DynLoadPlacedRow(DynRowLoader *loader, DynLogKey place, TupleTableSlot *slot);

/*
 * Loads, and then ends, a tuple store of rows with the table's columns. "places" may be
 * a file of what DynLogCopyNext gave with them; only a row has a weight.
 */
extern void DynLoadStore(Relation rel, Tuplestorestate *rows, BufFile *places);

#endif /* DYN_ROWS_H */
