/*
 * index_file.h
 *	  What the layers below src/index know of an index: that its file is a tablet.
 */
#ifndef DYN_INDEX_FILE_H
#define DYN_INDEX_FILE_H

#include "src/tablet/options.h"

/*
 * While a table has an expiry rule, an entry's value ends with the time that the rule
 * counts from. By age that is the entry's own timestamp, unless a build made the entry.
 */
#define DYN_ENTRY_TIME_SIZE 8

/* The access methods of indexes. */
#define DYN_BTREE_METHOD "dyntable_btree"
#define DYN_GIN_METHOD "dyntable_gin"

/* These take no lock, and accept any OID. */
extern bool DynIsIndex(Oid relid);

/* The dynamic table behind a storage relation or an index; InvalidOid if none. */
extern Oid DynTableOfFile(Oid relid);

/* As DynReadTabletOptions, for a storage relation or an index. */
extern bool DynReadFileOptions(Oid relid, DynTabletOptions *options);

/* Turns a table's options into those of an index of it. */
extern void DynAdaptOptionsToIndex(DynTabletOptions *options);

#endif /* DYN_INDEX_FILE_H */
