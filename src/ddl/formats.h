/*
 * formats.h
 *	  What DDL must do for the options that choose how chunks are written.
 */
#ifndef DYN_FORMATS_H
#define DYN_FORMATS_H

#include "src/ddl/reconcile.h"

/* Refuses a column that cannot have its Bloom filter, and perhaps one that is missing. */
extern void DynCheckBloomFilters(Relation rel, bool missing_ok);

/* These keep the list of columns with Bloom filters true. The first may return NIL. */
extern List *DynRenameBloomFilter(const DynWatch *watch, const char *new_name);
extern void DynForgetDroppedBloomFilters(Oid relid);

/* Says which options have no effect beside the others. */
extern void DynAdviseOnFormat(Oid relid);
extern bool DynIsFormatOption(const char *name);

#endif /* DYN_FORMATS_H */
