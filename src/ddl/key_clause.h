/*
 * key_clause.h
 *	  Translates PRIMARY KEY, and storage parameters, into a foreign table's options.
 */
#ifndef DYN_KEY_CLAUSE_H
#define DYN_KEY_CLAUSE_H

#include "nodes/parsenodes.h"

#include "src/table/key_name.h"

typedef struct DynKeyClause
{
	List *columns; /* String nodes; NIL until a PRIMARY KEY is found */
	char *name;	   /* of the constraint, or NULL */
} DynKeyClause;

/*
 * The key or unique constraints in a table element, as table constraints: the element
 * itself, or those that it takes out of a ColumnDef.
 */
extern List *DynTakeConstraints(Node *element, ConstrType type);

/*
 * Moves a PRIMARY KEY out of a table element (a ColumnDef or a Constraint) into
 * *key. Returns true if nothing is left of the element.
 */
extern bool DynExtractKey(Node *element, const char *table_name, DynKeyClause *key);
extern void DynRejectSecondKey(const char *table_name);

extern DefElem *DynMakeKeyOption(List *columns, DefElemAction action);

/* Adds the constraint that DynKeyConstraintName finds. */
extern void DynAddKeyConstraint(Oid relid, const char *name);

/*
 * Raises an error if a key column has been dropped or may now be null, or if it or the
 * ttl_column would go with this session.
 */
extern void DynCheckKeyColumns(Relation rel);

/* Our options among a WITH, SET or RESET list. Heap's get a notice. */
extern List *DynOptionsFromParameters(List *parameters, bool reset);

#endif /* DYN_KEY_CLAUSE_H */
