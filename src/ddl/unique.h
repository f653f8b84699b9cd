/*
 * unique.h
 *	  UNIQUE constraints: a unique index, and a constraint of the same name.
 */
#ifndef DYN_UNIQUE_H
#define DYN_UNIQUE_H

#include "utils/rel.h"

#include "src/ddl/utility.h"

/*
 * Moves the UNIQUE clauses of a table element (a ColumnDef or a Constraint) to the
 * end of *clauses. Returns true if nothing is left of the element.
 */
extern bool DynExtractUnique(Node *element, const char *table_name, List **clauses);

/* As core's CREATE TABLE, drops unnamed clauses that repeat the key or another. */
extern List *DynOmitRedundantUnique(List *clauses, const List *key);

extern void DynAddUniqueConstraints(const DynUtility *call, Oid relid, List *clauses);
extern void DynRefuseDeferrableUnique(const char *table_name);

/* Adds the constraint for a unique index on plain columns. */
extern void DynMakeIndexConstraint(Oid relid, const char *name);

/* Takes what DynUniqueConstraintNames gave before an ALTER TABLE. */
extern void DynDropOrphanedIndexes(Oid relid, List *old_names);

/* Refuses to drop an index that a constraint needs. */
extern void DynGuardDropIndex(const DropStmt *stmt);

/* Runs a statement that renames a constraint or its index, if it is one, on both. */
extern bool DynRenameUnique(const DynUtility *call, RenameStmt *stmt);

#endif /* DYN_UNIQUE_H */
