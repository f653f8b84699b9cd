/*
 * query_time.c
 *	  The timestamp at which a query reads a table.
 */
#include "postgres.h"

#include "src/fdw/attachment.h"
#include "src/fdw/query_time.h"
#include "src/runtime/settings.h"
#include "src/table/state.h"
#include "src/txn/point_in_time.h"

typedef struct Choice
{
	struct Choice *previous;
	Oid relid;
	DynTimestamp timestamp;
} Choice;

DynTimestamp
DynQueryTimestamp(EState *estate, const DynTable *table)
{
	Choice **last;
	Choice *choice;

	DynCheckReadable(table);
	if (likely(DynPastReadSetting() == NULL))
		return DYN_NO_TIMESTAMP;

	estate = DynMainEState(estate);
	last = (Choice **) DynFindAttachment(&estate->es_snapshot);
	if (last == NULL)
		last = (Choice **) DynAttach(estate, &estate->es_snapshot, sizeof(Choice *));
	for (choice = *last; choice != NULL; choice = choice->previous)
	{
		if (choice->relid == RelationGetRelid(table->rel))
			return choice->timestamp;
	}

	choice = MemoryContextAlloc(estate->es_query_cxt, sizeof(Choice));
	*choice = (Choice){*last, RelationGetRelid(table->rel), DynSessionTimestamp(table)};
	*last = choice;
	return choice->timestamp;
}
