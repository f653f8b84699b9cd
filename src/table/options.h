/*
 * options.h
 *	  The options of a dynamic table.
 */
#ifndef DYN_TABLE_OPTIONS_H
#define DYN_TABLE_OPTIONS_H

#include "nodes/pg_list.h"

#include "src/tablet/options.h"

#define DYN_KEY_OPTION "key"
#define DYN_PIVOTS_OPTION "pivot_keys"
#define DYN_BLOOM_OPTION "bloom_filter_columns"
#define DYN_TTL_COLUMN_OPTION "ttl_column"

#define DYN_DEFAULT_GROUP "default"

typedef struct DynBalancerOptions
{
	const char *group;
	bool enable_reshard;
	bool enable_move;
	int64 min_size;
	int64 desired_size;
	int64 max_size;
	int desired_count; /* 0 if unset */
} DynBalancerOptions;

typedef struct DynTableOptions
{
	List *key; /* column names, as String nodes */
	const char *ttl_column;
	int64 ttl_after;
	bool has_max_data_ttl;
	List *bloom_filter_columns; /* as "key" */
	bool has_column_chunk_options;
	bool dictionary_compression;
	DynBalancerOptions balancer;
	DynTabletOptions tablet; /* see also DynResolveExpiry and DynResolveShape */
} DynTableOptions;

/* Applies a list of DefElem to the defaults. Raises an error for a bad one. */
extern void DynParseOptions(List *definitions, DynTableOptions *options);

/* Raises an error unless it is a size within the bounds. */
extern int64 DynParseSize(const char *text, int64 minimum, int64 maximum);

extern bool DynIsTableOption(const char *name);

/* Lists the options in the hint of the error being raised. Fits an error context. */
extern void DynHintOptions(void *arg);

/* Between the text of the key option and a list of String nodes. */
extern List *DynParseKeyOption(const char *text);
extern char *DynFormatKeyOption(List *columns);

#endif /* DYN_TABLE_OPTIONS_H */
