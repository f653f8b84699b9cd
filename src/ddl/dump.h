/*
 * dump.h
 *	  Makes pg_dump, pg_restore and pg_upgrade treat a table and its storage as one.
 */
#ifndef DYN_DUMP_H
#define DYN_DUMP_H

#include "src/ddl/utility.h"

extern void DynDumpInit(void);

/* Does this session have the settings that pg_dump reads with? */
extern bool DynIsDumping(void);

/* Does this session have the settings that a dump starts with? */
extern bool DynIsRestoring(void);

/* Handles the dumped CREATE TABLE of a storage relation. False for any other. */
extern bool DynRestoreStorage(const DynUtility *call, CreateStmt *stmt);

/* Is the running statement an INSERT ... ON CONFLICT DO NOTHING from a dump? */
extern bool DynRestoreSkipsDuplicates(void);

#endif /* DYN_DUMP_H */
