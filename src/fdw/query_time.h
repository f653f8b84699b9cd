/*
 * query_time.h
 *	  The timestamp at which a query reads a table.
 */
#ifndef DYN_QUERY_TIME_H
#define DYN_QUERY_TIME_H

#include "nodes/execnodes.h"

#include "src/table/table.h"

/*
 * DynSessionTimestamp, but the same for all of a query's scans of the table. Raises
 * an error if the table's state forbids the scan.
 */
extern DynTimestamp DynQueryTimestamp(EState *estate, const DynTable *table);

#endif /* DYN_QUERY_TIME_H */
