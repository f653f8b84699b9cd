/*
 * import_create.h
 *	  Derives a table from files.
 */
#ifndef TOOL_IMPORT_CREATE_H
#define TOOL_IMPORT_CREATE_H

#include "src/client/tool/import_options.h"
#include "src/client/tool/import_table.h"

extern void CreateImportTable(PGconn *conn, const ImportOptions *options);

/* Exits unless a table that already exists has the key that --key names. */
extern void CheckImportKey(PGconn *conn, const ImportOptions *options,
						   const ImportTable *table);

#endif
