/*
 * utility.h
 *	  A utility statement on its way through our hook, and the handlers that take it.
 *
 * A handler runs the statement, or what it turns it into, exactly once. It must
 * copy the statement before changing it.
 */
#ifndef DYN_UTILITY_H
#define DYN_UTILITY_H

#include "tcop/utility.h"

/* The arguments of ProcessUtility. */
typedef struct DynUtility
{
	PlannedStmt *pstmt;
	const char *query_string;
	bool read_only_tree;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *dest;
	QueryCompletion *completion;
} DynUtility;

/* Hands a statement to the next hook, or to core, in place of the call's own. */
extern void DynRunUtility(const DynUtility *call, void *stmt);

/* Runs a statement, through every hook, as a part of the call's own. */
extern void DynRunSubcommand(const DynUtility *call, void *stmt);

/* Runs ALTER TABLE commands on one relation, unseen by hooks and event triggers. */
extern void DynAlterQuietly(Oid relid, List *commands);
extern AlterTableCmd *DynMakeAlterCommand(AlterTableType type, const char *name,
										  void *def);

/* Takes no lock. InvalidOid if there is no such relation. */
extern Oid DynLookUpRelation(const RangeVar *name);
extern RangeVar *DynNameOfRelation(Oid relid);

/* create.c */
extern void DynCreateTable(const DynUtility *call, CreateStmt *stmt);
extern void DynCreateForeignTable(const DynUtility *call, CreateForeignTableStmt *stmt);
extern void DynCreateTableAs(const DynUtility *call, CreateTableAsStmt *stmt);
extern void DynExplain(const DynUtility *call, ExplainStmt *stmt);

/* alter.c */
extern void DynAlterTable(const DynUtility *call, AlterTableStmt *stmt);
extern void DynRename(const DynUtility *call, RenameStmt *stmt);
extern void DynSetSchema(const DynUtility *call, AlterObjectSchemaStmt *stmt);

/* commands.c */
extern void DynComment(const DynUtility *call, CommentStmt *stmt);
extern void DynCopy(const DynUtility *call, CopyStmt *stmt);
extern void DynDrop(const DynUtility *call, DropStmt *stmt);
extern void DynGrant(const DynUtility *call, GrantStmt *stmt);
extern void DynLock(const DynUtility *call, LockStmt *stmt);
extern void DynTruncate(const DynUtility *call, TruncateStmt *stmt);

/* vacuum.c */
extern void DynVacuum(const DynUtility *call, VacuumStmt *stmt);

#endif /* DYN_UTILITY_H */
