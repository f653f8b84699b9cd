/*
 * key_name.h
 *	  The constraint that names a dynamic table's key.
 *
 * A foreign table cannot have a primary key constraint. A CHECK (true) NO INHERIT
 * carries its name, for ON CONFLICT ON CONSTRAINT and DROP CONSTRAINT to find.
 */
#ifndef DYN_KEY_NAME_H
#define DYN_KEY_NAME_H

#include "utils/rel.h"

extern bool DynCheckNamesKey(const ConstrCheck *check);
extern char *DynKeyConstraintName(Relation rel); /* NULL if there is none */

#endif /* DYN_KEY_NAME_H */
