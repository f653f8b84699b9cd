/*
 * ttl.h
 *	  What a table's options and columns say about the expiry of its rows.
 */
#ifndef DYN_TTL_H
#define DYN_TTL_H

#include "src/table/options.h"
#include "src/table/schema.h"

/*
 * Fills in the expiry and times of options->tablet, which then point to the schema.
 * Raises an error if ttl_column does not name a fit column.
 */
extern void DynResolveExpiry(DynTableOptions *options, const DynSchema *schema);

/* The time in a value of a ttl_column; DYN_MAX_TIMESTAMP for never. */
extern DynTimestamp DynTimeOfColumn(const DynSchema *schema, AttrNumber attnum,
									Datum value, bool isnull);

extern bool DynIsExpiryOption(const char *name);

/* Says so if max_data_ttl or ttl_after is set and will not do what it seems to. */
extern void DynAdviseOnExpiry(const DynTableOptions *options, const char *table_name);

#endif /* DYN_TTL_H */
