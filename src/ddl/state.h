/*
 * state.h
 *	  Changes of a table's state and options.
 */
#ifndef DYN_DDL_STATE_H
#define DYN_DDL_STATE_H

#include "utils/rel.h"

/* Follows any ALTER: unless the table is mounted, moves all its rows to chunks. */
extern void DynEnterState(Relation rel);

#endif /* DYN_DDL_STATE_H */
