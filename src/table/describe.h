/*
 * describe.h
 *	  Values and keys as text, for messages, views and dumps.
 */
#ifndef DYN_DESCRIBE_H
#define DYN_DESCRIBE_H

#include "src/table/schema.h"

/* Through the type's output function. The value is not null. */
extern char *DynPrintValue(Oid type, Datum value);

/* As "(a, b)=(1, 2)". "values" is indexed by attnum - 1. Checks no privilege. */
extern char *DynDescribeKeyOfRow(const DynSchema *schema, const Datum *values);

#endif /* DYN_DESCRIBE_H */
