/*
 * verify.h
 *	  Checks all that a table has in its storage relation.
 */
#ifndef DYN_VERIFY_H
#define DYN_VERIFY_H

#include "src/table/table.h"

/* These return the first problem, or NULL. A chunk takes a sound manifest. */
extern const char *DynVerifyManifest(const DynTable *table);
extern const char *DynVerifyChunk(const DynTable *table, const DynChunk *chunk);

#endif /* DYN_VERIFY_H */
