/*
 * log_row.h
 *	  The columns in which a row of an ordered table shows where it stands.
 */
#ifndef DYN_LOG_ROW_H
#define DYN_LOG_ROW_H

#include "src/table/row.h"
#include "src/table/table.h"
#include "src/tablet/log_key.h"

typedef struct DynLogPlace
{
	DynLogKey key;
	DynTimestamp timestamp; /* of its commit */
} DynLogPlace;

/* A scan gives this in place of a key. */
static inline const DynLogPlace *
DynPlaceOfRow(DynRow row)
{
	Assert(row.key.size == sizeof(DynLogPlace));
	return (const DynLogPlace *) row.key.data;
}

/* DYN_LOG_COLUMN_COUNT for an ordinary name. */
extern DynLogColumn DynLogColumnNamed(const char *name);

/* Does nothing for a sorted table. Raises an error if such a column is not a bigint. */
extern void DynResolveLogColumns(DynSchema *schema);

/* Completes the first "natts" columns of a decoded row. */
extern void DynFillLogColumns(const DynSchema *schema, const DynLogPlace *place,
							  int natts, Datum *values, bool *isnull);

/* What "$timestamp" shows for a stored value that was committed at "commit". */
extern DynTimestamp DynLogTimestamp(const DynSchema *schema, DynSlice value,
									DynTimestamp commit);

extern uint64 DynLogRowWeight(const DynSchema *schema, const Datum *values,
							  const bool *isnull);

/* The tablet for a new row. Raises an error if the row sets what only a commit can. */
extern int DynRouteRow(const DynTable *table, const Datum *values, const bool *isnull);

/* A key of the chunk as "(tablet, row index)"; NULL unless the chunk is placed. */
extern char *DynDescribeLogKey(const DynChunk *chunk, DynSlice key);

/* Raises 22023 unless 0 <= tablet < count. */
extern int DynCheckTabletIndex(const DynTable *table, int64 tablet, int count);

#endif /* DYN_LOG_ROW_H */
