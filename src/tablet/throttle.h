/*
 * throttle.h
 *	  Slows writers down when background work falls behind.
 */
#ifndef DYN_THROTTLE_H
#define DYN_THROTTLE_H

#include "src/tablet/tablet.h"

/* Before a commit that will add this many bytes, or none, to the dynamic stores. */
extern void DynThrottleWriter(DynTablet *tablet, size_t bytes);

/* Is memory so short that stores should be flushed before they are full? */
extern bool DynMemoryIsTight(void);

#endif /* DYN_THROTTLE_H */
