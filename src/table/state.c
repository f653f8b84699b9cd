/*
 * state.c
 *	  What a table's state allows.
 */
#include "postgres.h"

#include "src/runtime/settings.h"
#include "src/table/state.h"

const char *
DynStateName(DynState state)
{
	static const char *const names[DYN_STATE_COUNT] = {
		[DYN_MOUNTED] = "mounted",
		[DYN_FROZEN] = "frozen",
		[DYN_UNMOUNTED] = "unmounted",
	};

	return names[state];
}

void
DynRejectState(Relation rel, DynState state)
{
	static const char *const hints[DYN_STATE_COUNT] = {
		[DYN_MOUNTED] = "Use dyntable.freeze() to freeze it.",
		[DYN_FROZEN] = "Use dyntable.unfreeze() to let it change.",
		[DYN_UNMOUNTED] = "Use dyntable.mount() first.",
	};

	ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("dynamic table \"%s\" is %s", RelationGetRelationName(rel),
						   DynStateName(state)),
					errhint("%s", hints[state])));
}

void
DynCheckRelationMounted(Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);

	DynCheckMounted(table);
	DynTableClose(table);
}

void
DynCheckReadable(const DynTable *table)
{
	if (table->enforced_state == DYN_UNMOUNTED && dyn_enable_dynamic_store_read)
		DynRejectState(table->rel, DYN_UNMOUNTED);
}
