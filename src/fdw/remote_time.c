/*
 * remote_time.c
 *	  Keeps a coordinator from reading a shard at another time than it asked for.
 *
 * postgres_fdw forwards no setting, and has a connection for each user mapping.
 * dyntable.read_shards_at() sets the time on those of its caller, and notes
 * each in a local setting. A savepoint's rollback then undoes both alike.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "src/fdw/remote_time.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"

#define SHARD_SERVER_TYPE "dyntable"

PG_FUNCTION_INFO_V1(dyntable_shard_time_is_sent);

/* A note is " MAPPING:HASH;", one for each mapping. */
static char *
note_prefix(Oid user, Oid server)
{
	return psprintf(" %u:", GetUserMapping(user, server)->umid);
}

static char *
note_of_present_setting(const char *prefix)
{
	uint64 hash = hash_bytes_extended((const unsigned char *) dyn_read_timestamp,
									  (int) strlen(dyn_read_timestamp), 0);

	return psprintf("%s" UINT64_FORMAT ";", prefix, hash);
}

Datum
dyntable_shard_time_is_sent(PG_FUNCTION_ARGS)
{
	const char *prefix = note_prefix(GetUserId(), PG_GETARG_OID(0));
	const char *old = strstr(dyn_shard_times, prefix);
	const char *old_end = old != NULL ? strchr(old, ';') : NULL;
	char *notes =
		psprintf("%s%.*s%s", note_of_present_setting(prefix),
				 old_end != NULL ? (int) (old - dyn_shard_times) : 0, dyn_shard_times,
				 old_end != NULL ? old_end + 1 : dyn_shard_times);

	(void) set_config_option("dyntable.shard_times", notes, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_LOCAL, true, 0, false);
	PG_RETURN_VOID();
}

static bool
has_present_setting(Oid user, Oid server)
{
	const char *prefix = note_prefix(user, server);

	if (strstr(dyn_shard_times, prefix) == NULL)
		return dyn_read_timestamp[0] == '\0';
	return strstr(dyn_shard_times, note_of_present_setting(prefix)) != NULL;
}

/* The link carries the time there. */
static bool
is_link(Relation rel)
{
	return rel != NULL &&
		   RelationGetNamespace(rel) == get_namespace_oid("dyntable", true);
}

static void
check_scan(const ForeignScanState *scan)
{
	const ForeignScan *plan = (const ForeignScan *) scan->ss.ps.plan;
	const ForeignServer *server = GetForeignServer(plan->fs_server);
	Oid user = DynForeignScanUser(plan, scan->ss.ps.state);

	if (server->servertype == NULL ||
		strcmp(server->servertype, SHARD_SERVER_TYPE) != 0 ||
		is_link(scan->ss.ss_currentRelation))
		return;
	if (!OidIsValid(user))
		user = GetUserId();
	if (!has_present_setting(user, plan->fs_server))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("shard \"%s\" is not at this session's read timestamp",
				   server->servername),
			errhint("Call dyntable.read_shards_at() in this transaction, as role \"%s\".",
					GetUserNameFromId(user, false)));
}

static bool
check_node(PlanState *node, void *context)
{
	if (IsA(node, ForeignScanState))
		check_scan((ForeignScanState *) node);
	return planstate_tree_walker(node, check_node, context);
}

void
DynCheckRemoteTimes(const QueryDesc *query)
{
	ListCell *cell;

	if (dyn_read_timestamp[0] == '\0' && dyn_shard_times[0] == '\0')
		return;
	(void) check_node(query->planstate, NULL);
	/* A writing CTE that nothing reads is in no tree. */
	foreach (cell, query->estate->es_auxmodifytables)
		(void) check_node(lfirst(cell), NULL);
}
