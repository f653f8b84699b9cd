/*
 * index_file.c
 *	  What the layers below src/index know of an index: that its file is a tablet.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "utils/syscache.h"

#include "src/table/index_file.h"
#include "src/table/queue_file.h"

static Oid
method_named(const char *name)
{
	return GetSysCacheOid1(AMNAME, Anum_pg_am_oid, CStringGetDatum(name));
}

bool
DynIsIndex(Oid relid)
{
	Oid method = GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(relid));

	return method >= FirstNormalObjectId && (method == method_named(DYN_BTREE_METHOD) ||
											 method == method_named(DYN_GIN_METHOD));
}

Oid
DynTableOfFile(Oid relid)
{
	return DynTableOfStorage(DynIsIndex(relid) ? IndexGetRelation(relid, true) : relid);
}

bool
DynReadFileOptions(Oid relid, DynTabletOptions *options)
{
	if (!DynReadTabletOptions(DynTableOfFile(relid), options))
		return false;
	if (DynIsIndex(relid))
		DynAdaptOptionsToIndex(options);
	else if (DynIsQueueFile(relid))
		DynAdaptOptionsToQueueFile(options);
	return true;
}

static DynTimestamp
read_entry_time(const struct DynSchema *schema, const DynExpiryRule *rule,
				const DynVersion *entry)
{
	DynSlice value = entry->value;
	DynTimestamp time = DYN_MAX_TIMESTAMP;

	if (value.size >= DYN_ENTRY_TIME_SIZE)
		time = DynLoadFixed(value.data + value.size - DYN_ENTRY_TIME_SIZE,
							DYN_ENTRY_TIME_SIZE);
	return Min(time, rule->column == 0 ? entry->timestamp : DYN_MAX_TIMESTAMP);
}

void
DynAdaptOptionsToIndex(DynTabletOptions *options)
{
	DynUsePlainRowChunks(options);
	options->times = (DynTimeReader){read_entry_time, NULL};
	options->history.min_versions = options->history.max_versions = 1;
}
