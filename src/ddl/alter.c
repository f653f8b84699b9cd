/*
 * alter.c
 *	  ALTER TABLE, on a dynamic table, on its storage, or on a table above it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/ddl/expiry.h"
#include "src/ddl/formats.h"
#include "src/ddl/guard.h"
#include "src/ddl/key_clause.h"
#include "src/ddl/reconcile.h"
#include "src/ddl/storage.h"
#include "src/ddl/unique.h"
#include "src/ddl/utility.h"
#include "src/runtime/compat.h"
#include "src/table/ttl.h"

/* An ALTER TABLE, sorted by who does which part and when. */
typedef struct Alteration
{
	const DynUtility *call;
	Relation rel;
	List *watches;
	DynWatch *own;	   /* the table's own watch, if it is dynamic */
	List *commands;	   /* for core */
	List *key_options; /* DefElem; applied when no event trigger can see the old rows */
	bool changes_options;
	bool changes_expiry;
	bool changes_format;
	DynKeyClause key;
	List *uniques; /* Constraint */
	List *storage_commands;
	List *late_commands; /* for when old rows have their values in the added columns */
} Alteration;

static bool
is_table_type(ObjectType type)
{
	return type == OBJECT_TABLE || type == OBJECT_FOREIGN_TABLE;
}

/* Allows what pg_dump emits for a storage relation, and what concerns only its file. */
static void
guard_storage(Oid storage_id, List *commands)
{
	Oid owner =
		GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(storage_id));
	ListCell *cell;

	foreach (cell, commands)
	{
		const AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);
		AlterTableType type = command->subtype;

		if (type != AT_SetTableSpace && type != AT_SetRelOptions &&
			type != AT_ResetRelOptions && type != AT_EnableTrigAll &&
			type != AT_DisableTrigAll &&
			(type != AT_ChangeOwner ||
			 get_rolespec_oid(command->newowner, false) != owner))
			DynRefuseIfStorage(storage_id, "alter");
	}
}

static bool
has_option(Relation rel, const char *name)
{
	ListCell *cell;

	foreach (cell, GetForeignTable(RelationGetRelid(rel))->options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return true;
	}
	return false;
}

static void
add_key_option(Alteration *alteration, DefElem *option)
{
	ListCell *cell;

	if (option->defaction == DEFELEM_DROP)
	{
		alteration->key_options = lcons(option, alteration->key_options);
		return;
	}

	alteration->key_options = lappend(alteration->key_options, option);
	foreach (cell, DynParseKeyOption(defGetString(option)))
		alteration->commands =
			lappend(alteration->commands,
					DynMakeAlterCommand(AT_SetNotNull, strVal(lfirst(cell)), NULL));
}

static void
sort_options(Alteration *alteration, List *options)
{
	List *others = NIL;
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		alteration->changes_options = true;
		alteration->changes_expiry |= DynIsExpiryOption(option->defname);
		alteration->changes_format |= DynIsFormatOption(option->defname);
		alteration->own->lists_bloom_filters |=
			strcmp(option->defname, DYN_BLOOM_OPTION) == 0;
		if (strcmp(option->defname, DYN_KEY_OPTION) == 0)
			add_key_option(alteration, option);
		else
			others = lappend(others, option);
	}
	if (others != NIL)
		alteration->commands = lappend(
			alteration->commands, DynMakeAlterCommand(AT_GenericOptions, NULL, others));
}

/* SET (...) and RESET (...) do not care whether an option is there. */
static void
sort_parameters(Alteration *alteration, List *parameters, bool reset)
{
	List *options = DynOptionsFromParameters(parameters, reset);
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (has_option(alteration->rel, option->defname))
			option->defaction = reset ? DEFELEM_DROP : DEFELEM_SET;
		else if (reset)
			options = foreach_delete_current(options, cell);
	}
	sort_options(alteration, options);
}

/* Core takes no USING on a foreign table, so we keep it for the rewrite. */
static void
take_conversion(Alteration *alteration, const AlterTableCmd *command)
{
	Relation rel = alteration->rel;
	ColumnDef *column = castNode(ColumnDef, command->def);
	AttrNumber attnum = get_attnum(RelationGetRelid(rel), command->name);
	ParseState *pstate;
	Node *expr;

	if (column->raw_default == NULL)
		return;
	if (find_inheritance_children(RelationGetRelid(rel), NoLock) != NIL)
		DynRefuseFeature(
			get_rel_name(((DynWatch *) linitial(alteration->watches))->relid),
			"USING on an inherited column",
			"Detach the child tables, alter each table, and attach them again.");
	if (attnum > 0 && get_attgenerated(RelationGetRelid(rel), attnum) != '\0')
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
				 errmsg("cannot specify USING when altering type of generated column"),
				 errdetail("Column \"%s\" is a generated column.", command->name)));

	pstate = make_parsestate(NULL);
	pstate->p_sourcetext = alteration->call->query_string;
	addNSItemToQuery(
		pstate,
		addRangeTableEntryForRelation(pstate, rel, AccessShareLock, NULL, false, true),
		false, true, true);
	expr = transformExpr(pstate, column->raw_default, EXPR_KIND_ALTER_COL_TRANSFORM);
	expr = DynExpandVirtualColumns(expr, rel);

	/* Of two for one column, the later one counts. */
	alteration->own->conversions =
		lcons(makeTargetEntry((Expr *) expr, attnum, NULL, false),
			  alteration->own->conversions);
	column->raw_default = NULL;
}

/* Returns true if nothing is left of the element. */
static bool
extract_keys(Alteration *alteration, Node *element)
{
	const char *name = RelationGetRelationName(alteration->rel);

	return DynExtractKey(element, name, &alteration->key) ||
		   DynExtractUnique(element, name, &alteration->uniques);
}

/* For a command on the dynamic table itself. Returns false if core should not see it. */
static bool
sort_own_command(Alteration *alteration, AlterTableCmd *command)
{
	const char *name = RelationGetRelationName(alteration->rel);
	const char *key_name;

	switch (command->subtype)
	{
		case AT_AddColumn:
			if (command->missing_ok &&
				get_attnum(RelationGetRelid(alteration->rel),
						   castNode(ColumnDef, command->def)->colname) !=
					InvalidAttrNumber)
				return true;
			return !extract_keys(alteration, command->def);
		case AT_AddConstraint:
			return !extract_keys(alteration, command->def);
		case AT_DropConstraint:
			key_name = DynKeyConstraintName(alteration->rel);
			if (alteration->own->nkeys > 0 && key_name != NULL &&
				strcmp(command->name, key_name) == 0)
				add_key_option(alteration, DynMakeKeyOption(NIL, DEFELEM_DROP));
			return true;
		case AT_GenericOptions:
			sort_options(alteration, (List *) command->def);
			return false;
		case AT_SetRelOptions:
		case AT_ResetRelOptions:
			sort_parameters(alteration, (List *) command->def,
							command->subtype == AT_ResetRelOptions);
			return false;
		case AT_SetTableSpace:
			alteration->storage_commands = lappend(alteration->storage_commands, command);
			return false;
		case AT_SetLogged:
			return false;
		case AT_SetUnLogged:
			DynRefuseFeature(name, "being unlogged", "Use a heap table.");
			return false;
		case AT_SetAccessMethod:
			if (command->name == NULL || strcmp(command->name, DYN_TABLE_METHOD) != 0)
				DynRefuseFeature(name, "changing its access method",
								 "Use dyntable.make_static().");
			return false;
		case AT_EnableRowSecurity:
		case AT_ForceRowSecurity:
			DynRefuseRowSecurity(name);
			return false;
		default:
			return true;
	}
}

/* Old rows get the default that a column was added with, not one set afterwards. */
static bool
is_late_command(const AlterTableCmd *command, List *commands)
{
	ListCell *cell;

	if (command->subtype != AT_AddIdentity &&
		(command->subtype != AT_ColumnDefault || command->def == NULL))
		return false;

	foreach (cell, commands)
	{
		const AlterTableCmd *other = lfirst_node(AlterTableCmd, cell);

		if (other->subtype == AT_AddColumn &&
			strcmp(castNode(ColumnDef, other->def)->colname, command->name) == 0)
			return true;
	}
	return false;
}

/* Core would give a partitioned table's key or foreign key to each partition. */
static void
guard_partition_constraint(const Alteration *alteration, Node *constraint)
{
	const char *name = get_rel_name(((DynWatch *) linitial(alteration->watches))->relid);

	if (castNode(Constraint, constraint)->contype == CONSTR_PRIMARY)
		DynRefuseFeature(name, "a primary key on its partitioned table",
						 "Give each partition a primary key of its own.");
	if (castNode(Constraint, constraint)->contype == CONSTR_UNIQUE)
		DynRefuseFeature(name, "a unique constraint on its partitioned table",
						 "Give each partition a unique constraint of its own.");
	DynGuardElement(constraint, name, true);
}

static void
sort_commands(Alteration *alteration, List *commands)
{
	ListCell *cell;

	foreach (cell, commands)
	{
		AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);

		if (command->subtype == AT_AlterColumnType)
			take_conversion(alteration, command);
		else if (command->subtype == AT_AddConstraint &&
				 alteration->rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
			guard_partition_constraint(alteration, command->def);
#if PG_VERSION_NUM >= 170000
		else if (command->subtype == AT_SetExpression)
		{
			for (int i = 0; i < list_length(alteration->watches); i++)
				((DynWatch *) list_nth(alteration->watches, i))->must_rewrite = true;
		}
#endif

		if (is_late_command(command, commands))
			alteration->late_commands = lappend(alteration->late_commands, command);
		else if (alteration->own == NULL || sort_own_command(alteration, command))
			alteration->commands = lappend(alteration->commands, command);
	}

	if (alteration->key.columns == NIL)
		return;
	if (alteration->own->nkeys > 0 &&
		(alteration->key_options == NIL ||
		 llast_node(DefElem, alteration->key_options)->defaction != DEFELEM_DROP))
		DynRejectSecondKey(RelationGetRelationName(alteration->rel));
	add_key_option(alteration, DynMakeKeyOption(alteration->key.columns, DEFELEM_ADD));
}

static void
set_options(Oid relid, List *options)
{
	DynAlterQuietly(relid,
					list_make1(DynMakeAlterCommand(AT_GenericOptions, NULL, options)));
}

static void
change_key(const Alteration *alteration)
{
	Oid relid = alteration->own->relid;
	AttrNumber attnums[DYN_MAX_KEY_COLUMNS];
	const char *name;
	Relation rel;
	bool keyed;

	set_options(relid, alteration->key_options);

	rel = table_open(relid, NoLock);
	keyed = DynResolveKey(rel, attnums) > 0;
	name = DynKeyConstraintName(rel);
	table_close(rel, NoLock);

	if (keyed && name == NULL)
		DynAddKeyConstraint(relid, alteration->key.name);
	else if (!keyed && name != NULL)
		DynAlterQuietly(relid,
						list_make1(DynMakeAlterCommand(AT_DropConstraint, name, NULL)));
}

static void
alter_watched_tree(const DynUtility *call, AlterTableStmt *stmt, Oid relid, List *watches)
{
	Alteration alteration = {.call = call, .watches = watches};
	AlterTableStmt *late = copyObject(stmt);
	List *old_uniques;

	if (((DynWatch *) linitial(watches))->relid == relid)
		alteration.own = linitial(watches);

	stmt = copyObject(stmt);
	alteration.rel = relation_open(relid, NoLock);
	CheckTableNotInUse(alteration.rel, "ALTER TABLE");
	sort_commands(&alteration, stmt->cmds);
	old_uniques = DynUniqueConstraintNames(alteration.rel);
	relation_close(alteration.rel, NoLock);

	if (alteration.changes_options || alteration.key_options != NIL)
		DynBeforeOptionsChange(alteration.own);
	stmt->cmds = alteration.commands;
	DynRunUtility(call, stmt);
	CommandCounterIncrement();

	DynDropOrphanedIndexes(relid, old_uniques);
	if (alteration.key_options != NIL)
		change_key(&alteration);
	DynReconcile(watches);
	DynAddUniqueConstraints(call, relid, alteration.uniques);
	DynAlterQuietly(DynStorageOfTable(relid), alteration.storage_commands);

	if (alteration.changes_expiry)
		DynAdviseOnOptions(relid);
	if (alteration.changes_format)
		DynAdviseOnFormat(relid);

	late->cmds = alteration.late_commands;
	if (late->cmds != NIL)
		DynRunSubcommand(call, late);
}

static void
attach_partition(const DynUtility *call, AlterTableStmt *stmt, Oid parent)
{
	const PartitionCmd *command =
		castNode(PartitionCmd, linitial_node(AlterTableCmd, stmt->cmds)->def);
	List *watches = DynWatchDefaultPartition(parent);
	Oid partition = RangeVarGetRelidExtended(command->name, AccessExclusiveLock, 0,
											 RangeVarCallbackOwnsRelation, NULL);

	DynRefuseIfStorage(partition, "attach");
	watches = list_concat(watches, DynWatchTree(partition, AccessExclusiveLock));
	DynRunUtility(call, stmt);
	DynReconcile(watches);
}

/* Checks what ALTER TABLE on any table says about other tables. */
static void
guard_commands(const AlterTableStmt *stmt, Oid relid)
{
	bool dynamic = DynIsDynamicTable(relid);
	ListCell *cell;

	foreach (cell, stmt->cmds)
	{
		const AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);

		if (command->subtype == AT_AddColumn || command->subtype == AT_AddConstraint)
			DynGuardElement(command->def, stmt->relation->relname, dynamic);
		else if (command->subtype == AT_AddInherit)
			DynRefuseIfStorage(DynLookUpRelation((RangeVar *) command->def),
							   "inherit from");
		else if (command->subtype == AT_SetAccessMethod && command->name != NULL &&
				 !dynamic &&
				 (strcmp(command->name, DYN_STORAGE_METHOD) == 0 ||
				  (strcmp(command->name, DYN_TABLE_METHOD) == 0 &&
				   get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)))
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("cannot turn \"%s\" into a dynamic table in place",
								   stmt->relation->relname),
							errhint("Use dyntable.make_dynamic().")));
	}
}

/* SET (...) takes a weak lock on a heap table, but changes a foreign table's options. */
static LOCKMODE
choose_lock(const AlterTableStmt *stmt, Oid relid)
{
	ListCell *cell;

	foreach (cell, stmt->cmds)
	{
		AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;

		if ((type == AT_SetRelOptions || type == AT_ResetRelOptions) &&
			DynIsDynamicTable(relid))
			return AccessExclusiveLock;
	}
	return AlterTableGetLockLevel(stmt->cmds);
}

/* Can a command change the columns or constraints of the table's descendants? */
static bool
reaches_descendants(const AlterTableStmt *stmt)
{
	ListCell *cell;

	foreach (cell, stmt->cmds)
	{
		switch (lfirst_node(AlterTableCmd, cell)->subtype)
		{
			case AT_AddColumn:
			case AT_AddConstraint:
			case AT_AlterColumnType:
			case AT_AlterConstraint:
			case AT_DropColumn:
			case AT_DropConstraint:
			case AT_DropNotNull:
			case AT_SetNotNull:
			case AT_ValidateConstraint:
#if PG_VERSION_NUM >= 170000
			case AT_SetExpression:
#endif
				return stmt->relation->inh || stmt->objtype == OBJECT_TYPE;
			default:
				break;
		}
	}
	return false;
}

void
DynAlterTable(const DynUtility *call, AlterTableStmt *stmt)
{
	Oid relid = DynLookUpRelation(stmt->relation);
	const AlterTableCmd *first = stmt->cmds != NIL ? linitial(stmt->cmds) : NULL;
	List *watches = NIL;
	LOCKMODE lock_mode;

	if (IsBinaryUpgrade || !OidIsValid(relid) || first == NULL)
	{
		DynRunUtility(call, stmt);
		return;
	}

	if (DynIsStorage(relid))
		guard_storage(relid, stmt->cmds);
	guard_commands(stmt, relid);

	/* These are the lock and the checks that core starts with. */
	lock_mode = choose_lock(stmt, relid);
	if (first->subtype == AT_AttachPartition &&
		get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		is_table_type(stmt->objtype))
	{
		attach_partition(call, stmt, AlterTableLookupRelation(stmt, lock_mode));
		return;
	}
	if (DynIsDynamicTable(relid) || reaches_descendants(stmt))
	{
		relid = AlterTableLookupRelation(stmt, lock_mode);
		if (OidIsValid(relid))
			watches = DynWatchTree(relid, lock_mode);
	}

	if (watches != NIL)
		alter_watched_tree(call, stmt, relid, watches);
	else
		DynRunUtility(call, stmt);
}

/* Some options hold names, so they must follow a renamed column. */
static void
follow_rename(const DynWatch *watch, const char *new_name)
{
	AttrNumber ttl_column = watch->options.expiry.column;
	List *columns = NIL;
	List *options = NIL;
	Relation rel;

	for (int i = 0; i < watch->nkeys; i++)
		columns = lappend(columns,
						  makeString(get_attname(watch->relid, watch->keys[i], false)));
	if (new_name != NULL && list_member(columns, makeString(pstrdup(new_name))))
		options = list_make1(DynMakeKeyOption(columns, DEFELEM_SET));
	if (new_name != NULL && ttl_column > 0 &&
		get_attnum(watch->relid, new_name) == ttl_column)
		options = lappend(
			options,
			makeDefElemExtended(NULL, DYN_TTL_COLUMN_OPTION,
								(Node *) makeString(pstrdup(quote_identifier(new_name))),
								DEFELEM_SET, -1));
	if (new_name != NULL)
		options = list_concat(options, DynRenameBloomFilter(watch, new_name));
	if (options != NIL)
	{
		DynBeforeOptionsChange(watch);
		set_options(watch->relid, options);
	}

	rel = table_open(watch->relid, NoLock);
	DynMirrorIdentity(rel);
	table_close(rel, NoLock);
}

/* Runs a statement that renames or moves a relation, or renames its column to "column".
 */
static void
run_renaming(const DynUtility *call, void *stmt, const RangeVar *name, const char *column)
{
	Oid relid = DynLookUpRelation(name);
	List *watches = NIL;
	ListCell *cell;

	DynRefuseIfStorage(relid, "rename or move");
	if (DynIsDynamicTable(relid) || (OidIsValid(relid) && column != NULL))
	{
		relid = RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
										 RangeVarCallbackOwnsRelation, NULL);
		if (OidIsValid(relid))
			watches = DynWatchTree(relid, AccessExclusiveLock);
	}

	DynRunUtility(call, stmt);
	foreach (cell, watches)
	{
		CommandCounterIncrement();
		follow_rename(lfirst(cell), column);
	}
}

void
DynRename(const DynUtility *call, RenameStmt *stmt)
{
	/* For the sake of old scripts, core lets ALTER INDEX rename a table. */
	if (is_table_type(stmt->renameType) || stmt->renameType == OBJECT_INDEX)
		run_renaming(call, stmt, stmt->relation, NULL);
	else if (stmt->renameType == OBJECT_COLUMN || stmt->renameType == OBJECT_ATTRIBUTE)
		run_renaming(call, stmt, stmt->relation, stmt->newname);
	else
		DynRunUtility(call, stmt);
}

void
DynSetSchema(const DynUtility *call, AlterObjectSchemaStmt *stmt)
{
	if (is_table_type(stmt->objectType))
		run_renaming(call, stmt, stmt->relation, NULL);
	else
		DynRunUtility(call, stmt);
}
