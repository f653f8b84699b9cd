/*
 * expiry.h
 *	  When a row expires. Pure functions.
 *
 * The moment depends on the version alone, and never changes once it has passed.
 * So readers hide exactly the rows that compaction may remove.
 */
#ifndef DYN_EXPIRY_H
#define DYN_EXPIRY_H

#include "src/chunk/version.h"
#include "src/storage/manifest.h"
#include "src/tablet/options.h"

typedef struct DynExpiry
{
	int nrules;			  /* 0 if no row can expire */
	DynExpiryRule *rules; /* oldest first; the last is in force */
	DynTimeReader times;
} DynExpiry;

/* Copies the rules into the current memory context. */
extern void DynExpiryInit(DynExpiry *expiry, const DynManifest *manifest,
						  const DynTabletOptions *options);

/* The time that a rule counts from; DYN_MAX_TIMESTAMP if the row has none. */
static inline DynTimestamp
DynExpiryBase(const DynExpiryRule *rule, const DynTimeReader *times,
			  const DynVersion *row)
{
	return times->read(times->schema, rule, row);
}

/* For a whole row, with its key. DYN_MAX_TIMESTAMP if it never expires. */
extern DynTimestamp DynExpiryOf(const DynExpiry *expiry, const DynVersion *row);

/* In an edit: records that the options' rule has been in force up to "now". */
extern void DynRecordExpiryRule(DynManifest *manifest, const DynTabletOptions *options,
								DynTimestamp now);

#endif /* DYN_EXPIRY_H */
