/*
 * time.h
 *	  Points in time as arguments of SQL functions.
 */
#ifndef DYN_TIME_H
#define DYN_TIME_H

#include "src/table/table.h"

/* "type" is bigint, timestamptz or text. The result is never DYN_NO_TIMESTAMP. */
extern DynTimestamp DynTimestampArgument(const DynTable *table, NullableDatum point,
										 Oid type);

#endif /* DYN_TIME_H */
