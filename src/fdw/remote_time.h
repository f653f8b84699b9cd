/*
 * remote_time.h
 *	  Keeps a coordinator from reading a shard at another time than it asked for.
 */
#ifndef DYN_REMOTE_TIME_H
#define DYN_REMOTE_TIME_H

#include "executor/execdesc.h"

/* Raises an error if a started query would do so. */
extern void DynCheckRemoteTimes(const QueryDesc *query);

#endif /* DYN_REMOTE_TIME_H */
