/*
 * key_clause.c
 *	  Translates PRIMARY KEY, and storage parameters, into a foreign table's options.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/ddl/key_clause.h"
#include "src/ddl/utility.h"
#include "src/table/options.h"

void
DynRejectSecondKey(const char *table_name)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_TABLE_DEFINITION),
					errmsg("multiple primary keys for table \"%s\" are not allowed",
						   table_name)));
}

static void
reject_key_feature(const char *table_name, const char *feature)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("the key of dynamic table \"%s\" cannot be declared with %s",
						   table_name, feature),
					errhint("Declare a plain PRIMARY KEY, or use a heap table.")));
}

static void
take_key(const Constraint *constraint, const char *table_name, DynKeyClause *key)
{
	if (key->columns != NIL)
		DynRejectSecondKey(table_name);
	if (constraint->deferrable)
		reject_key_feature(table_name, "DEFERRABLE");
	if (constraint->indexname != NULL)
		reject_key_feature(table_name, "USING INDEX");
#if PG_VERSION_NUM >= 180000
	if (constraint->without_overlaps)
		reject_key_feature(table_name, "WITHOUT OVERLAPS");
#endif
	if (constraint->options != NIL || constraint->indexspace != NULL ||
		constraint->including != NIL)
		ereport(NOTICE, (errmsg("index parameters have no effect on dynamic table \"%s\"",
								table_name),
						 errdetail("The rows themselves are stored in key order.")));

	key->columns = constraint->keys;
	key->name = constraint->conname;
}

/* The grammar gives a column constraint's attributes as constraints after it. */
static List *
take_from_column(ColumnDef *column, ConstrType wanted)
{
	Constraint *last = NULL;
	List *taken = NIL;
	ListCell *cell;

	foreach (cell, column->constraints)
	{
		Constraint *constraint = lfirst_node(Constraint, cell);
		ConstrType type = constraint->contype;

		if (type == wanted)
		{
			last = constraint;
			last->keys = list_make1(makeString(column->colname));
			taken = lappend(taken, last);
		}
		else if (last != NULL &&
				 (type == CONSTR_ATTR_DEFERRABLE || type == CONSTR_ATTR_DEFERRED))
			last->deferrable = true;
		else if (type != CONSTR_ATTR_NOT_DEFERRABLE && type != CONSTR_ATTR_IMMEDIATE)
			last = NULL;

		if (last != NULL)
			column->constraints = foreach_delete_current(column->constraints, cell);
	}
	return taken;
}

List *
DynTakeConstraints(Node *element, ConstrType type)
{
	if (IsA(element, ColumnDef))
		return take_from_column((ColumnDef *) element, type);
	return IsA(element, Constraint) && ((Constraint *) element)->contype == type
			   ? list_make1(element)
			   : NIL;
}

bool
DynExtractKey(Node *element, const char *table_name, DynKeyClause *key)
{
	List *taken = DynTakeConstraints(element, CONSTR_PRIMARY);
	ListCell *cell;

	foreach (cell, taken)
		take_key(lfirst(cell), table_name, key);
	return list_member_ptr(taken, element);
}

DefElem *
DynMakeKeyOption(List *columns, DefElemAction action)
{
	Node *value =
		columns != NIL ? (Node *) makeString(DynFormatKeyOption(columns)) : NULL;

	return makeDefElemExtended(NULL, pstrdup(DYN_KEY_OPTION), value, action, -1);
}

void
DynAddKeyConstraint(Oid relid, const char *name)
{
	Constraint *constraint = makeNode(Constraint);

	constraint->contype = CONSTR_CHECK;
	constraint->conname = name != NULL
							  ? pstrdup(name)
							  : ChooseConstraintName(get_rel_name(relid), NULL, "pkey",
													 get_rel_namespace(relid), NIL);
	constraint->cooked_expr = nodeToString(makeBoolConst(true, false));
	constraint->is_no_inherit = true;
	constraint->initially_valid = true;
#if PG_VERSION_NUM >= 180000
	constraint->is_enforced = true;
#endif
	constraint->location = -1;
	DynAlterQuietly(relid,
					list_make1(DynMakeAlterCommand(AT_AddConstraint, NULL, constraint)));
}

/* The session's end would drop the column, and no error can stop that. */
static void
refuse_temporary_type(Relation rel, AttrNumber attnum)
{
	const FormData_pg_attribute *column =
		TupleDescAttr(RelationGetDescr(rel), attnum - 1);
	bool is_temporary =
		isAnyTempNamespace(GetSysCacheOid1(COLLOID, Anum_pg_collation_collnamespace,
										   ObjectIdGetDatum(column->attcollation)));

	for (Oid type = column->atttypid; OidIsValid(type);
		 type =
			 GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(type)))
		is_temporary |= isAnyTempNamespace(
			GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, ObjectIdGetDatum(type)));
	if (is_temporary)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			 errmsg(
				 "column \"%s\" of dynamic table \"%s\" cannot have a temporary type or collation",
				 NameStr(column->attname), RelationGetRelationName(rel)),
			 errdetail("The table cannot do without its key or its ttl_column."),
			 errhint("Create the type or collation in an ordinary schema.")));
}

void
DynCheckKeyColumns(Relation rel)
{
	DynTableOptions options;
	ListCell *cell;

	DynParseOptions(GetForeignTable(RelationGetRelid(rel))->options, &options);
	if (options.ttl_column != NULL &&
		get_attnum(RelationGetRelid(rel), options.ttl_column) > 0)
		refuse_temporary_type(rel, get_attnum(RelationGetRelid(rel), options.ttl_column));
	foreach (cell, options.key)
	{
		const char *name = strVal(lfirst(cell));
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), name);

		if (attnum <= 0)
			ereport(ERROR,
					(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					 errmsg("cannot drop column \"%s\", which is in the key of dynamic "
							"table \"%s\"",
							name, RelationGetRelationName(rel)),
					 errhint("Drop or change the primary key first.")));
		if (!TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attnotnull)
			ereport(ERROR, (errcode(ERRCODE_INVALID_TABLE_DEFINITION),
							errmsg("column \"%s\" is in a primary key", name)));
		refuse_temporary_type(rel, attnum);
	}
}

static void
check_heap_parameter(DefElem *parameter)
{
#if PG_VERSION_NUM >= 180000
	static const char *const namespaces[] = HEAP_RELOPT_NAMESPACES;
#else
	static char *namespaces[] = HEAP_RELOPT_NAMESPACES;
#endif
	ErrorContextCallback context = {.previous = error_context_stack,
									.callback = DynHintOptions};
	Datum array = transformRelOptions((Datum) 0, list_make1(parameter),
									  parameter->defnamespace, namespaces, true, false);

	error_context_stack = &context;
	heap_reloptions(parameter->defnamespace != NULL ? RELKIND_TOASTVALUE
													: RELKIND_RELATION,
					array, true);
	error_context_stack = context.previous;
}

static bool
names_columns(const char *option)
{
	return strcmp(option, DYN_KEY_OPTION) == 0 || strcmp(option, DYN_BLOOM_OPTION) == 0 ||
		   strcmp(option, DYN_TTL_COLUMN_OPTION) == 0;
}

/* The parameter's value, as OPTIONS would spell it. */
static char *
parameter_text(DefElem *parameter)
{
	const List *names;

	/* As for a heap table, the name alone turns it on. */
	if (parameter->arg == NULL)
		return pstrdup("true");
	if (!IsA(parameter->arg, TypeName) || !names_columns(parameter->defname))
		return defGetString(parameter);

	/* The grammar reads a name as a type's: it loses its quotes, and time gets a schema.
	 */
	names = castNode(TypeName, parameter->arg)->names;
	if (list_length(names) > 1 && strcmp(strVal(linitial(names)), "pg_catalog") != 0)
		return defGetString(parameter);
	return pstrdup(quote_identifier(strVal(llast(names))));
}

List *
DynOptionsFromParameters(List *parameters, bool reset)
{
	List *options = NIL;
	ListCell *cell;

	foreach (cell, parameters)
	{
		DefElem *parameter = lfirst_node(DefElem, cell);

		if (parameter->defnamespace == NULL && DynIsTableOption(parameter->defname))
		{
			Node *value = reset ? NULL : (Node *) makeString(parameter_text(parameter));

			options = lappend(options, makeDefElem(parameter->defname, value, -1));
			continue;
		}

		if (!reset)
			check_heap_parameter(parameter);
		ereport(NOTICE,
				(errmsg("storage parameter \"%s\" has no effect on a dynamic table",
						parameter->defname)));
	}
	return options;
}
