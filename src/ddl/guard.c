/*
 * guard.c
 *	  Refuses what dynamic tables and their storage relations cannot do.
 *
 * Core refuses most of this on a foreign table too, but names no alternative.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/sinval.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "src/ddl/guard.h"
#include "src/ddl/storage.h"
#include "src/ddl/utility.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/table/table.h"

#define REPLICATION_HINT "Use streaming replication, or a heap table."

static ExecutorCheckPerms_hook_type next_permissions_hook = NULL;

/* Some that are known not to be storage relations. */
static Oid plain_relations[64];

void
DynRefuseFeature(const char *table_name, const char *feature, const char *hint)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("dynamic table \"%s\" does not support %s", table_name, feature),
			 errhint("%s", hint)));
}

void
DynRefuseRowSecurity(const char *table_name)
{
	DynRefuseFeature(
		table_name, "row-level security",
		"Grant access through a security_barrier view, or use a heap table.");
}

static void
refuse_foreign_key(const char *table_name)
{
	DynRefuseFeature(table_name, "foreign keys",
					 "Check the reference in a trigger, or use heap tables.");
}

void
DynRefuseIfStorage(Oid relid, const char *action)
{
	Oid table_id;

	if (!DynIsStorage(relid))
		return;

	table_id = DynTableOfStorage(relid);
	ereport(ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg("cannot %s storage relation \"%s\"", action, get_rel_name(relid)),
			 OidIsValid(table_id)
				 ? errhint("Use dynamic table \"%s\" instead.", get_rel_name(table_id))
				 : errdetail("It belongs to extension dyntable_fdw.")));
}

static void
guard_constraint(const Constraint *constraint, const char *table_name, bool dynamic)
{
	if (constraint->contype == CONSTR_FOREIGN)
	{
		if (dynamic)
			refuse_foreign_key(table_name);
		if (DynIsDynamicTable(DynLookUpRelation(constraint->pktable)))
			refuse_foreign_key(constraint->pktable->relname);
		DynRefuseIfStorage(DynLookUpRelation(constraint->pktable), "reference");
	}
	else if (dynamic && constraint->contype == CONSTR_EXCLUSION)
		DynRefuseFeature(table_name, "exclusion constraints", "Use a heap table.");
}

void
DynGuardElement(Node *element, const char *table_name, bool dynamic)
{
	ListCell *cell;

	if (IsA(element, Constraint))
		guard_constraint((Constraint *) element, table_name, dynamic);
	else if (IsA(element, ColumnDef))
	{
		foreach (cell, ((ColumnDef *) element)->constraints)
			guard_constraint(lfirst_node(Constraint, cell), table_name, dynamic);
	}
}

static void
guard_policy(const CreatePolicyStmt *stmt)
{
	Oid relid = DynLookUpRelation(stmt->table);

	DynRefuseIfStorage(relid, "create a policy on");
	if (DynIsDynamicTable(relid))
		DynRefuseRowSecurity(stmt->table->relname);
}

static bool
publishes(const PublicationObjSpec *object, Oid table_id)
{
	Oid root;

	if (object->pubobjtype == PUBLICATIONOBJ_TABLES_IN_SCHEMA)
		return get_rel_namespace(table_id) == get_namespace_oid(object->name, true);
	if (object->pubobjtype == PUBLICATIONOBJ_TABLES_IN_CUR_SCHEMA)
		return list_member_oid(list_truncate(fetch_search_path(false), 1),
							   get_rel_namespace(table_id));

	root = DynLookUpRelation(object->pubtable->relation);
	return get_rel_relkind(root) == RELKIND_PARTITIONED_TABLE &&
		   list_member_oid(find_all_inheritors(root, NoLock, NULL), table_id);
}

static void
guard_publication(List *objects, bool all_tables)
{
	ListCell *object_cell;
	ListCell *table_cell;

	foreach (object_cell, objects)
	{
		const PublicationTable *table =
			lfirst_node(PublicationObjSpec, object_cell)->pubtable;
		Oid relid = table != NULL ? DynLookUpRelation(table->relation) : InvalidOid;

		DynRefuseIfStorage(relid, "publish");
		if (DynIsDynamicTable(relid))
			DynRefuseFeature(get_rel_name(relid), "logical replication",
							 REPLICATION_HINT);
	}

	foreach (table_cell, DynListTables())
	{
		bool covered = all_tables;

		foreach (object_cell, objects)
			covered = covered || publishes(lfirst(object_cell), lfirst_oid(table_cell));
		if (covered)
		{
			ereport(WARNING, (errmsg("dynamic tables, such as \"%s\", are not published",
									 get_rel_name(lfirst_oid(table_cell))),
							  errhint(REPLICATION_HINT)));
			return;
		}
	}
}

void
DynGuardStatement(Node *stmt)
{
	switch (nodeTag(stmt))
	{
		case T_AlterDomainStmt:
			/* Core would validate the rows of the past. */
			if (DynPastReadSetting() != NULL)
				ereport(ERROR, (errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
								errmsg("cannot alter a domain while %s is set",
									   DynPastReadSetting())));
			break;
		case T_AlterPublicationStmt:
			if (((AlterPublicationStmt *) stmt)->action != AP_DropObjects)
				guard_publication(((AlterPublicationStmt *) stmt)->pubobjects, false);
			break;
		case T_CreatePolicyStmt:
			guard_policy((CreatePolicyStmt *) stmt);
			break;
		case T_CreatePublicationStmt:
			guard_publication(((CreatePublicationStmt *) stmt)->pubobjects,
							  ((CreatePublicationStmt *) stmt)->for_all_tables);
			break;
		case T_CreateTrigStmt:
			DynRefuseIfStorage(DynLookUpRelation(((CreateTrigStmt *) stmt)->relation),
							   "create a trigger on");
			break;
		case T_RuleStmt:
			DynRefuseIfStorage(DynLookUpRelation(((RuleStmt *) stmt)->relation),
							   "create a rule on");
			break;
		default:
			break;
	}
}

static void
forget_plain_relation(Datum argument, Oid relid)
{
	Oid *slot = &plain_relations[relid % lengthof(plain_relations)];

	if (!OidIsValid(relid))
		memset(plain_relations, 0, sizeof(plain_relations));
	else if (*slot == relid)
		*slot = InvalidOid;
}

/* Every query asks this of each of its tables. */
static bool
is_plain_relation(Oid relid)
{
	Oid *slot = &plain_relations[relid % lengthof(plain_relations)];
	uint64 invalidations = SharedInvalidMessageCounter;

	if (*slot == relid)
		return true;
	if (DynIsStorage(relid))
		return false;
	if (invalidations == SharedInvalidMessageCounter)
		*slot = relid;
	return true;
}

/*
 * Whatever is granted on a storage relation, reading it takes SELECT on the whole
 * table. Loading it bypasses triggers, so that is for the owner alone.
 */
static bool
check_storage_access(Oid relid, AclMode required, Oid check_as, bool report)
{
	Oid user = OidIsValid(check_as) ? check_as : GetUserId();
	AclResult result = ACLCHECK_OK;
	Oid table_id;

	if (is_plain_relation(relid))
		return true;

	table_id = DynTableOfStorage(relid);
	if ((required & (ACL_UPDATE | ACL_DELETE)) != 0 ||
		((required & ACL_INSERT) != 0 && !OidIsValid(table_id)))
		DynRefuseIfStorage(relid, "change or lock rows of");
	if (!OidIsValid(table_id))
		return true;

	if ((required & ACL_SELECT) != 0)
		result = pg_class_aclcheck(table_id, user, ACL_SELECT);
	if ((required & ACL_INSERT) != 0 && !DynRoleOwnsRelation(table_id, user))
		result = ACLCHECK_NOT_OWNER;

	if (result != ACLCHECK_OK && report)
		aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(table_id));
	return result == ACLCHECK_OK;
}

#if PG_VERSION_NUM >= 160000
static bool
check_permissions(List *range_table, List *permissions, bool report)
{
	ListCell *cell;

	foreach (cell, permissions)
	{
		const RTEPermissionInfo *entry = lfirst(cell);

		if (!check_storage_access(entry->relid, entry->requiredPerms, entry->checkAsUser,
								  report))
			return false;
	}
	return next_permissions_hook == NULL ||
		   next_permissions_hook(range_table, permissions, report);
}
#else
static bool
check_permissions(List *range_table, bool report)
{
	ListCell *cell;

	foreach (cell, range_table)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_RELATION &&
			!check_storage_access(entry->relid, entry->requiredPerms, entry->checkAsUser,
								  report))
			return false;
	}
	return next_permissions_hook == NULL || next_permissions_hook(range_table, report);
}
#endif

void
DynGuardInit(void)
{
	next_permissions_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_permissions;
	CacheRegisterRelcacheCallback(forget_plain_relation, (Datum) 0);
}
