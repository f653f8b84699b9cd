/*
 * own_relation.h
 *	  Finds the relations in the extension's schema.
 */
#ifndef DYN_OWN_RELATION_H
#define DYN_OWN_RELATION_H

/* InvalidOid if there is none. */
extern Oid DynFindOwnRelation(const char *name);

/* Raises 42P01 instead. */
extern Oid DynRequireOwnRelation(const char *name);

#endif /* DYN_OWN_RELATION_H */
