/*
 * column_options.h
 *	  The options of a dynamic table's columns: aggregates, lock groups and hunks.
 */
#ifndef DYN_COLUMN_OPTIONS_H
#define DYN_COLUMN_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/rel.h"

#include "src/table/schema.h"
#include "src/tablet/patch.h"

typedef enum DynAggregate
{
	DYN_AGGREGATE_NONE,
	DYN_AGGREGATE_SUM,
	DYN_AGGREGATE_MIN,
	DYN_AGGREGATE_MAX,
	DYN_AGGREGATE_FIRST,
	DYN_AGGREGATE_DICT_SUM
} DynAggregate;

typedef struct DynColumnOptions
{
	DynAggregate aggregate;
	bool shared_write;
	const char *lock;		/* NULL for the default group */
	uint32 group;			/* its bit; 0 for a column that cannot be patched */
	uint32 max_inline_size; /* 0 if unset */
} DynColumnOptions;

/* How the columns of a table can be written apart from each other. */
typedef struct DynGrouping
{
	uint32 hash;
	uint32 all_groups;
	DynColumnOptions columns[FLEXIBLE_ARRAY_MEMBER]; /* indexed by attnum - 1 */
} DynGrouping;

/* Applies a list of DefElem to the defaults. Raises an error for a bad one. */
extern void DynParseColumnOptions(List *definitions, DynColumnOptions *options);

/* Takes no lock. A column that does not exist has the defaults. */
extern void DynReadColumnOptions(Oid relid, AttrNumber attnum, DynColumnOptions *options);

/*
 * NULL if no column has options that concern writes. Raises an error if any option does
 * not suit its column.
 */
extern DynGrouping *DynBuildGrouping(Relation rel, const DynSchema *schema);

/* May several transactions write the column at once? */
static inline bool
DynColumnIsShared(const DynColumnOptions *options)
{
	return options->aggregate != DYN_AGGREGATE_NONE || options->shared_write;
}

#endif /* DYN_COLUMN_OPTIONS_H */
