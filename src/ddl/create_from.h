/*
 * create_from.h
 *	  What a new dynamic table takes from another table (LIKE) or from a query (AS).
 */
#ifndef DYN_CREATE_FROM_H
#define DYN_CREATE_FROM_H

#include "src/ddl/utility.h"

/*
 * Replaces the LIKE clauses with the columns and primary keys that they stand for.
 * Returns the work for DynFinishLike to do once the table exists.
 */
extern List *DynExpandLike(const DynUtility *call, CreateStmt *stmt);
extern void DynFinishLike(const DynUtility *call, Oid relid, List *followers);

/* A list of ColumnDef. */
extern List *DynColumnsOfQuery(const CreateTableAsStmt *stmt);
extern void DynFillFromQuery(const DynUtility *call, Oid relid, CreateTableAsStmt *stmt);

#endif /* DYN_CREATE_FROM_H */
