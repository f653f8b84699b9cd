/*
 * state.h
 *	  Changes of a table's state and options.
 */
#ifndef DYN_DDL_STATE_H
#define DYN_DDL_STATE_H

#include "utils/rel.h"

/* Follows any ALTER: unless the table is mounted, moves all its rows to chunks. */
extern void DynEnterState(Relation rel);

/* Runs these commands of ALTER TABLE, if the user owns the table. */
extern void DynChangeOptions(Oid relid, const char *commands);

#endif /* DYN_DDL_STATE_H */
