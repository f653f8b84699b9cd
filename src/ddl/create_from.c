/*
 * create_from.c
 *	  What a new dynamic table takes from another table (LIKE) or from a query (AS).
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "commands/prepare.h"
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_utilcmd.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "src/ddl/create_from.h"
#include "src/ddl/index.h"
#include "src/ddl/rows.h"
#include "src/table/key_name.h"

/* The PRIMARY KEY of a heap or dynamic table, or NULL. */
static Constraint *
copy_primary_key(Relation source)
{
	Constraint *key = makeNode(Constraint);
	AttrNumber attnums[DYN_MAX_KEY_COLUMNS];
	int nkeys = 0;
	ListCell *cell;

	if (DynIsDynamicTable(RelationGetRelid(source)))
		nkeys = DynResolveKey(source, attnums);

	foreach (cell, RelationGetIndexList(source))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisprimary)
		{
			nkeys = index->rd_index->indnkeyatts;
			memcpy(attnums, index->rd_index->indkey.values, nkeys * sizeof(AttrNumber));
			key->deferrable = !index->rd_index->indimmediate;
		}
		relation_close(index, AccessShareLock);
	}

	key->contype = CONSTR_PRIMARY;
	key->location = -1;
	for (int i = 0; i < nkeys; i++)
		key->keys =
			lappend(key->keys,
					makeString(get_attname(RelationGetRelid(source), attnums[i], false)));
	return nkeys > 0 ? key : NULL;
}

/* Has core expand the clause as it would for a heap table of the same name. */
static List *
expand_clause(const DynUtility *call, const CreateStmt *target, TableLikeClause *clause,
			  List **followers)
{
	CreateStmt *scratch = makeNode(CreateStmt);
	List *elements = NIL;
	bool created = false;
	ListCell *cell;

	scratch->relation = copyObject(target->relation);
	scratch->tableElts = list_make1(clause);

	/* Sequences come before the table; defaults, constraints and comments after it. */
	foreach (cell, transformCreateStmt(scratch, call->query_string))
	{
		if (lfirst(cell) == scratch)
			created = true;
		else if (created)
			*followers = lappend(*followers, lfirst(cell));
		else
			DynRunSubcommand(call, lfirst(cell));
	}

	elements = scratch->tableElts;
#if PG_VERSION_NUM >= 180000
	elements = list_concat(elements, scratch->nnconstraints);
#endif

	if (clause->options & CREATE_TABLE_LIKE_INDEXES)
	{
		Relation source = relation_open(clause->relationOid, NoLock);
		Constraint *key = copy_primary_key(source);

		if (key != NULL)
			elements = lappend(elements, key);
		relation_close(source, NoLock);
	}
	return elements;
}

List *
DynExpandLike(const DynUtility *call, CreateStmt *stmt)
{
	List *elements = NIL;
	List *followers = NIL;
	ListCell *cell;

	foreach (cell, stmt->tableElts)
	{
		if (IsA(lfirst(cell), TableLikeClause))
			elements = list_concat(elements,
								   expand_clause(call, stmt, lfirst(cell), &followers));
		else
			elements = lappend(elements, lfirst(cell));
	}
	stmt->tableElts = elements;
	return followers;
}

static bool
is_named(const char *name, const List *wanted)
{
	return name != NULL && list_member(wanted, makeString(pstrdup(name)));
}

/* Strips the source's keys from what LIKE copies. False if nothing is left. */
static bool
omit_keys(Node *stmt, const List *names)
{
	ListCell *cell;

	if (IsA(stmt, CommentStmt) && ((CommentStmt *) stmt)->objtype == OBJECT_TABCONSTRAINT)
		return !is_named(strVal(llast((List *) ((CommentStmt *) stmt)->object)), names);

	if (IsA(stmt, AlterTableStmt))
	{
		AlterTableStmt *alter = (AlterTableStmt *) stmt;

		foreach (cell, alter->cmds)
		{
			const AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);

			if (command->subtype == AT_AddConstraint &&
				is_named(castNode(Constraint, command->def)->conname, names))
				alter->cmds = foreach_delete_current(alter->cmds, cell);
		}
	}
	return true;
}

static void
finish_clause(const DynUtility *call, Oid relid, TableLikeClause *clause)
{
	Relation source = relation_open(clause->relationOid, NoLock);
	List *key_names = NIL;
	List *indexes = NIL;
	ListCell *cell;

	if (DynIsDynamicTable(clause->relationOid))
	{
		key_names = DynUniqueConstraintNames(source);
		if (DynKeyConstraintName(source) != NULL)
			key_names = lappend(key_names, makeString(DynKeyConstraintName(source)));
	}

	/* Core copies no index from a foreign table, and from version 18 none to one. */
	if (clause->options & CREATE_TABLE_LIKE_INDEXES)
		indexes = DynCloneIndexes(source, relid,
								  (clause->options & CREATE_TABLE_LIKE_COMMENTS) != 0);
	clause->options &= ~CREATE_TABLE_LIKE_INDEXES;
	relation_close(source, NoLock);

	foreach (cell, list_concat(expandTableLikeClause(DynNameOfRelation(relid), clause),
							   indexes))
	{
		if (omit_keys(lfirst(cell), key_names))
			DynRunSubcommand(call, lfirst(cell));
	}
}

void
DynFinishLike(const DynUtility *call, Oid relid, List *followers)
{
	ListCell *cell;

	foreach (cell, followers)
	{
		if (IsA(lfirst(cell), TableLikeClause))
			finish_clause(call, relid, lfirst(cell));
		else
			DynRunSubcommand(call, lfirst(cell));
	}
}

/* NULL unless the statement is CREATE TABLE AS EXECUTE. */
static ExecuteStmt *
executed_statement(const CreateTableAsStmt *stmt)
{
	Node *utility = castNode(Query, stmt->query)->utilityStmt;

	return utility != NULL ? castNode(ExecuteStmt, utility) : NULL;
}

static TupleDesc
describe_query(const CreateTableAsStmt *stmt)
{
	const ExecuteStmt *execute = executed_statement(stmt);
	PreparedStatement *prepared;

	if (execute == NULL)
		return ExecCleanTypeFromTL(castNode(Query, stmt->query)->targetList);

	prepared = FetchPreparedStatement(execute->name, true);
	if (prepared->plansource->commandTag != CMDTAG_SELECT)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("prepared statement is not a SELECT")));
	return FetchPreparedStatementResultDesc(prepared);
}

List *
DynColumnsOfQuery(const CreateTableAsStmt *stmt)
{
	TupleDesc desc = describe_query(stmt);
	List *names = stmt->into->colNames;
	List *columns = NIL;

	if (list_length(names) > desc->natts)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("too many column names were specified")));

	for (int i = 0; i < desc->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(desc, i);
		const char *name = i < list_length(names) ? strVal(list_nth(names, i))
												  : NameStr(column->attname);

		if (!OidIsValid(column->attcollation) && type_is_collatable(column->atttypid))
			ereport(ERROR,
					(errcode(ERRCODE_INDETERMINATE_COLLATION),
					 errmsg("no collation was derived for column \"%s\" with "
							"collatable type %s",
							name, format_type_be(column->atttypid)),
					 errhint("Use the COLLATE clause to set the collation explicitly.")));
		columns =
			lappend(columns, makeColumnDef(name, column->atttypid, column->atttypmod,
										   column->attcollation));
	}
	return columns;
}

static void
run_query(const DynUtility *call, Query *query, DestReceiver *dest)
{
	PlannedStmt *plan =
		pg_plan_query(linitial_node(Query, QueryRewrite(query)), call->query_string,
					  CURSOR_OPT_PARALLEL_OK, call->params);
	QueryDesc *running;

	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	running = CreateQueryDesc(plan, call->query_string, GetActiveSnapshot(),
							  InvalidSnapshot, dest, call->params, call->environment, 0);
	ExecutorStart(running, 0);
#if PG_VERSION_NUM >= 180000
	ExecutorRun(running, ForwardScanDirection, 0);
#else
	ExecutorRun(running, ForwardScanDirection, 0, true);
#endif
	ExecutorFinish(running);
	ExecutorEnd(running);
	FreeQueryDesc(running);
	PopActiveSnapshot();
}

/* The rows pass through a tuple store, since nothing can be written in parallel mode. */
void
DynFillFromQuery(const DynUtility *call, Oid relid, CreateTableAsStmt *stmt)
{
	ExecuteStmt *execute = executed_statement(stmt);
	Tuplestorestate *rows;
	DestReceiver *dest;
	Relation rel;

	if (stmt->into->skipData)
		return;

	rows = tuplestore_begin_heap(false, false, work_mem);
	dest = CreateDestReceiver(DestTuplestore);
	SetTuplestoreDestReceiverParams(dest, rows, CurrentMemoryContext, false, NULL, NULL);
	if (execute != NULL)
	{
		ParseState *pstate = make_parsestate(NULL);

		pstate->p_sourcetext = call->query_string;
		ExecuteQuery(pstate, execute, NULL, call->params, dest, NULL);
	}
	else
		run_query(call, castNode(Query, stmt->query), dest);
	dest->rDestroy(dest);

	if (call->completion != NULL)
		SetQueryCompletion(call->completion, CMDTAG_SELECT, tuplestore_tuple_count(rows));

	rel = table_open(relid, NoLock);
	DynLoadStore(rel, rows, NULL);
	table_close(rel, NoLock);
}
