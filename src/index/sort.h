/*
 * sort.h
 *	  Sorts index entries by key, in bounded memory.
 */
#ifndef DYN_SORT_H
#define DYN_SORT_H

#include "src/table/row.h"

typedef struct DynEntrySort DynEntrySort;

/* It lives in the current memory context. */
extern DynEntrySort *DynSortBegin(int memory_kb);
extern void DynSortAdd(DynEntrySort *sort, DynRow entry);
extern void DynSortPerform(DynEntrySort *sort);

/* The entry lasts until the next call. */
extern bool DynSortNext(DynEntrySort *sort, DynRow *entry);
extern void DynSortEnd(DynEntrySort *sort);

#endif /* DYN_SORT_H */
