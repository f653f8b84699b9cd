/*
 * queue_file.h
 *	  The second storage relation of an ordered table whose row indexes can be seen.
 *
 * Its file is a sorted tablet of consumers and producers. Its columns have nothing to
 * do with that: they are what a dump carries the whole queue in.
 */
#ifndef DYN_QUEUE_FILE_H
#define DYN_QUEUE_FILE_H

#include "src/table/table.h"

/*
 * The result has no schema; close it with DynTableClose. NULL if there is no such
 * file.
 */
extern DynTable *DynOpenQueueFile(const DynTable *table, LOCKMODE lock_mode);

extern void DynAdaptOptionsToQueueFile(DynTabletOptions *options);

#endif /* DYN_QUEUE_FILE_H */
