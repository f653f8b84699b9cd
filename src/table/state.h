/*
 * state.h
 *	  What a table's state allows. The state is an option of the foreign table.
 */
#ifndef DYN_TABLE_STATE_H
#define DYN_TABLE_STATE_H

#include "src/table/table.h"

#define DYN_STATE_OPTION "state"

extern const char *DynStateName(DynState state);

/* Raises 55000, with the way out as a hint. */
extern void DynRejectState(Relation rel, DynState state);

/* For changes. */
extern void DynCheckRelationMounted(Relation rel);

static inline void
DynCheckMounted(const DynTable *table)
{
	if (unlikely(table->enforced_state != DYN_MOUNTED))
		DynRejectState(table->rel, table->enforced_state);
}

/* For scans. Those of chunks alone work in any state. */
extern void DynCheckReadable(const DynTable *table);

#endif /* DYN_TABLE_STATE_H */
