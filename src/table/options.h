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
	DynBalancerOptions balancer;
	DynTabletOptions tablet; /* without its expiry, until DynResolveExpiry */
} DynTableOptions;

/* Applies a list of DefElem to the defaults. Raises an error for a bad one. */
extern void DynParseOptions(List *definitions, DynTableOptions *options);

extern bool DynIsTableOption(const char *name);

/* Lists the options in the hint of the error being raised. Fits an error context. */
extern void DynHintOptions(void *arg);

/* Between the text of the key option and a list of String nodes. */
extern List *DynParseKeyOption(const char *text);
extern char *DynFormatKeyOption(List *columns);

#endif /* DYN_TABLE_OPTIONS_H */
