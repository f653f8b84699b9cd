/*
 * preload.h
 *	  Brings the chunks of an in-memory table into the cache.
 */
#ifndef DYN_PRELOAD_H
#define DYN_PRELOAD_H

#include "src/tablet/tablet.h"

/* Does nothing for any other table, and little for blocks that are there already. */
extern void DynPreload(DynTablet *tablet);

#endif /* DYN_PRELOAD_H */
