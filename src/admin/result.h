/*
 * result.h
 *	  Builds the rows of a set-returning function, column by column.
 */
#ifndef DYN_RESULT_H
#define DYN_RESULT_H

#include "fmgr.h"

typedef struct DynResult DynResult;

extern DynResult *DynResultBegin(FunctionCallInfo fcinfo);
extern void DynResultAdd(DynResult *result, Datum value, bool is_null);
extern void DynResultBigint(DynResult *result, uint64 value);
extern void DynResultText(DynResult *result, const char *text); /* NULL for null */
extern void DynResultNulls(DynResult *result, int count);
extern void DynResultEndRow(DynResult *result);

#endif /* DYN_RESULT_H */
