/*
 * serializable.h
 *	  Predicate locks and write conflicts for SERIALIZABLE transactions.
 */
#ifndef DYN_SERIALIZABLE_H
#define DYN_SERIALIZABLE_H

#include "src/tablet/view.h"

/* Before the read. "hash" is DynHashKey's. */
extern void DynPredicateLockKey(const DynView *view, uint64 hash);
extern void DynPredicateLockTable(const DynView *view);

extern void DynCheckWrite(const DynTablet *tablet, DynSlice key);

/* Checks tablet->own_writes again: until now, a new reader could not notice them. */
extern void DynCheckPublishedWrites(const DynTablet *tablet);

#endif /* DYN_SERIALIZABLE_H */
