/*
 * missing_values.h
 *	  Keeps, through VACUUM FULL, what old rows read as in the columns added since.
 */
#ifndef DYN_MISSING_VALUES_H
#define DYN_MISSING_VALUES_H

#include "utils/rel.h"

extern void DynMissingValuesInit(void);

/* For a table's storage relation that VACUUM FULL has locked and is copying. */
extern void DynKeepMissingValues(Relation storage);

#endif /* DYN_MISSING_VALUES_H */
