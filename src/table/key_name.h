/*
 * key_name.h
 *	  The constraints that name a dynamic table's keys.
 *
 * A foreign table cannot have a primary key constraint. A CHECK (true) NO INHERIT
 * carries its name, for ON CONFLICT ON CONSTRAINT and DROP CONSTRAINT to find.
 * A CHECK (dyntable.is_unique(columns)) NO INHERIT does that for a unique constraint.
 */
#ifndef DYN_KEY_NAME_H
#define DYN_KEY_NAME_H

#include "utils/rel.h"

#define DYN_UNIQUE_FUNCTION "is_unique"

/* Is it of either kind, and so true of every row? */
extern bool DynCheckIsOnlyName(const ConstrCheck *check);

extern List *DynUniqueConstraintNames(Relation rel); /* String nodes */
extern char *DynKeyConstraintName(Relation rel);	 /* NULL if there is none */

#endif /* DYN_KEY_NAME_H */
