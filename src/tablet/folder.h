/*
 * folder.h
 *	  Replaces the patches that every reader sees with the row that they leave.
 */
#ifndef DYN_FOLDER_H
#define DYN_FOLDER_H

#include "src/tablet/fetcher.h"
#include "src/tablet/patch.h"
#include "src/tablet/run_writer.h"

typedef struct DynFolder
{
	DynTablet *tablet;
	DynRunWriter *writer;
	DynRetention *retention;
	DynTimestamp unflushed;

	DynReadStats stats;
	DynFetcher fetcher; /* for the hunks of a base */

	/* A merge sets these. */
	bool (*is_input)(const void *merge, const DynChunk *chunk);
	const void *merge;

	/* Of the current key. */
	DynSlice key;
	bool has_emitted;
	DynChain chain;
	bool has_base;
	DynVersion base;
	DynBuffer row; /* the base's value */
	bool is_done;  /* nobody needs the rest of its versions */
} DynFolder;

/*
 * What it lets through goes to the writer, under the retention. No version that is
 * neither in the job nor in a chunk is older than "unflushed".
 */
extern void DynFolderInit(DynFolder *folder, DynTablet *tablet, DynRunWriter *writer,
						  DynRetention *retention, DynTimestamp unflushed);

/* Takes a key's versions newest first. The key's bytes must last until it is ended. */
extern void DynFolderAdd(DynFolder *folder, DynVersion *version);
extern void DynFolderEndKey(DynFolder *folder);

#endif /* DYN_FOLDER_H */
