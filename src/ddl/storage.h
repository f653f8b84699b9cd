/*
 * storage.h
 *	  Keeps a storage relation in step with its foreign table.
 */
#ifndef DYN_DDL_STORAGE_H
#define DYN_DDL_STORAGE_H

#include "utils/rel.h"

/* The access method that users name. It makes a foreign table. */
#define DYN_TABLE_METHOD "dyntable"

/* Has the relation our access method? The clock has, though it belongs to no table. */
extern bool DynIsStorage(Oid relid);

extern Oid DynTableByStorageName(Oid namespace_id, const char *name); /* or InvalidOid */

/* "tablespace" may be NULL, for the default. */
extern void DynCreateFile(Relation rel, const char *suffix, List *columns,
						  const char *tablespace);
extern void DynCreateStorage(Relation rel, const char *tablespace);

/* Links a storage relation that pg_upgrade has made to its foreign table. */
extern void DynAdoptStorage(Oid storage_id);

/* Copies the foreign table's name, schema and owner, and its columns' names. */
extern void DynMirrorIdentity(Relation rel);

/* Adds and drops columns, and changes their types where the stored bytes stay valid. */
extern void DynMirrorColumns(Relation rel);

/*
 * Are we changing the columns of this table's storage? Core may then scan it, but
 * only after we have emptied it.
 */
extern bool DynStorageIsChanging(Oid relid);

/* Raises the errors that the next would, so that a rewrite fails before its work. */
extern void DynCheckResettable(Relation rel);

/* Empties the storage relation and its indexes, and gives it the table's columns. */
extern void DynResetStorage(Relation rel);

extern void DynBeforeStorageDrop(Oid storage_id);
extern void DynBeforeIndexDrop(Oid index_id);

#endif /* DYN_DDL_STORAGE_H */
