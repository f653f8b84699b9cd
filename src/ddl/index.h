/*
 * index.h
 *	  The commands that create, rebuild and drop indexes.
 */
#ifndef DYN_DDL_INDEX_H
#define DYN_DDL_INDEX_H

#include "src/ddl/utility.h"

extern void DynCreateIndex(const DynUtility *call, IndexStmt *stmt);
extern void DynReindex(const DynUtility *call, ReindexStmt *stmt);

/* Must come before DROP INDEX. */
extern void DynLockIndexedTables(const DropStmt *stmt);

/* The same for one index, which may be going with something that it depends on. */
extern void DynLockTableOfIndex(Oid index_id);

/* Must come before any statement, since core may give an index a new file unannounced. */
extern void DynProtectIndexWrites(const Node *stmt);

/*
 * The IndexStmts that give one table another's indexes and unique constraints, but not
 * its primary key. Either may be dynamic. Columns are matched by name.
 */
extern List *DynCloneIndexes(Relation source, Oid target_id, bool with_comments);

#endif /* DYN_DDL_INDEX_H */
