/*
 * options.h
 *	  The table options that flush and compaction obey.
 */
#ifndef DYN_TABLET_OPTIONS_H
#define DYN_TABLET_OPTIONS_H

#include "src/chunk/builder.h"

typedef enum DynState
{
	DYN_MOUNTED,
	DYN_FROZEN,
	DYN_UNMOUNTED,
	DYN_STATE_COUNT
} DynState;

typedef struct DynTabletOptions
{
	Oid table_id; /* the foreign table, whose named snapshots pin history */
	DynState state;

	DynChunkFormat format;
	uint64 desired_chunk_size;
	int64 min_data_ttl;		 /* microseconds */
	int64 auto_flush_period; /* microseconds */

	/* This transaction has changed the options, so they may not discard history. */
	bool uncommitted;
} DynTabletOptions;

#endif /* DYN_TABLET_OPTIONS_H */
