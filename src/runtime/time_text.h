/*
 * time_text.h
 *	  How a point in time is spelled. Nothing here raises an error.
 */
#ifndef DYN_TIME_TEXT_H
#define DYN_TIME_TEXT_H

#include "src/runtime/types.h"

#define DYN_POINT_IN_TIME_HINT                                                           \
	"Give a value from dyntable.generate_timestamp(), a timestamp with time zone between 1970 and 2255, or a snapshot's name."

/* Takes a positive number, or what timestamptz takes. */
extern bool DynParseTimestamp(const char *text, DynTimestamp *result);

/* Could a snapshot have this name? Never true of a number or a time. */
extern bool DynIsSnapshotName(const char *text);

#endif /* DYN_TIME_TEXT_H */
