/*
 * guard.h
 *	  Refuses what dynamic tables and their storage relations cannot do.
 */
#ifndef DYN_GUARD_H
#define DYN_GUARD_H

#include "nodes/parsenodes.h"

extern void DynGuardInit(void);

/* Checks a utility statement that needs no other handling from us. */
extern void DynGuardStatement(Node *stmt);

/* Checks a ColumnDef or Constraint of a table, which may or may not be dynamic. */
extern void DynGuardElement(Node *element, const char *table_name, bool dynamic);

/* "action" is a verb, such as "rename". */
extern void DynRefuseIfStorage(Oid relid, const char *action);

/* "feature" is a plural or a mass noun. */
extern void DynRefuseFeature(const char *table_name, const char *feature,
							 const char *hint);
extern void DynRefuseRowSecurity(const char *table_name);

#endif /* DYN_GUARD_H */
