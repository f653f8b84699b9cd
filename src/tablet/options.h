/*
 * options.h
 *	  The table options that flush and compaction obey.
 */
#ifndef DYN_TABLET_OPTIONS_H
#define DYN_TABLET_OPTIONS_H

#include "src/chunk/builder.h"
#include "src/storage/manifest.h"

/* Which overwritten versions are kept. Durations here and below are microseconds. */
typedef struct DynHistoryOptions
{
	int64 min_ttl;
	int64 max_ttl;
	int min_versions;
	int max_versions;
} DynHistoryOptions;

/* Finds the time that a rule counts from, for layers that do not know rows' encoding. */
struct DynSchema;
typedef struct DynTimeReader
{
	DynTimestamp (*read)(const struct DynSchema *schema, const DynExpiryRule *rule,
						 const DynVersion *row);
	const struct DynSchema *schema;
} DynTimeReader;

/* How long after a change a queue is trimmed, and so how often. */
#define DYN_AUTO_TRIM_PERIOD INT64CONST(1000000)

typedef enum DynState
{
	DYN_MOUNTED,
	DYN_FROZEN,
	DYN_UNMOUNTED,
	DYN_STATE_COUNT
} DynState;

typedef enum DynMemoryMode
{
	DYN_MEMORY_NONE,
	DYN_MEMORY_COMPRESSED,
	DYN_MEMORY_UNCOMPRESSED,
	DYN_MEMORY_MODE_COUNT
} DynMemoryMode;

#define DYN_ROW_CODEC DYN_CODEC_LZ4
#define DYN_ROW_BLOCK_SIZE 4096

typedef struct DynTabletOptions
{
	Oid table_id; /* the foreign table, whose named snapshots pin history */
	DynState state;

	DynChunkFormat format; /* its shape lasts until the transaction ends */
	bool has_default_codec;
	bool uses_dictionaries;
	DynMemoryMode memory_mode;
	uint64 desired_chunk_size;
	int64 auto_flush_period;
	bool merge_rows_on_flush;

	DynHistoryOptions history;
	DynExpiryRule expiry;
	DynTimeReader times; /* lasts until the transaction ends */

	int64 auto_compaction_period; /* 0 if unset */
	double max_obsolete_ratio;

	int tablet_count; /* that take writes; if sorted, the fewest that merges leave */
	bool auto_trim;
	int64 retained_rows;

	/* This transaction has changed the options, so they may not discard history. */
	bool uncommitted;
} DynTabletOptions;

/* For values that are not known to be the table's rows. */
static inline void
DynUsePlainRowChunks(DynTabletOptions *options)
{
	DynChunkFormat *format = &options->format;

	if (format->kind == DYN_CHUNK_COLUMNS)
		format->block_size = DYN_ROW_BLOCK_SIZE;
	if (options->has_default_codec)
		format->codec = DYN_ROW_CODEC;
	format->kind = DYN_CHUNK_ROWS;
	format->shape = NULL;
	options->uses_dictionaries = false;
}

#endif /* DYN_TABLET_OPTIONS_H */
