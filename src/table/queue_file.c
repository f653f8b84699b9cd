/*
 * queue_file.c
 *	  Opens the second storage relation of an ordered table.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/inval.h"

#include "src/table/queue_file.h"

DynTable *
DynOpenQueueFile(const DynTable *table, LOCKMODE lock_mode)
{
	Oid relid = RelationGetRelid(table->rel);
	DynTable *file;

	/* It may have been made since we locked the table. */
	if (!OidIsValid(DynQueueFileOfTable(relid)))
		AcceptInvalidationMessages();
	if (!OidIsValid(DynQueueFileOfTable(relid)))
		return NULL;

	file = palloc(sizeof(DynTable));
	*file = *table;
	file->storage = table_open(DynQueueFileOfTable(relid), lock_mode);
	file->schema = NULL;
	file->grouping = NULL;
	DynAdaptOptionsToQueueFile(&file->options);
	return file;
}

void
DynAdaptOptionsToQueueFile(DynTabletOptions *options)
{
	DynUsePlainRowChunks(options);
	options->expiry = (DynExpiryRule){0};
	options->history.min_versions = options->history.max_versions = 1;
}
