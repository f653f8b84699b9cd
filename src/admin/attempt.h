/*
 * attempt.h
 *	  Runs code that may meet damage, and survives it.
 */
#ifndef DYN_ATTEMPT_H
#define DYN_ATTEMPT_H

#include "utils/relcache.h"

/*
 * Calls the function in a subtransaction. Returns NULL, or its error if that says that
 * the table is damaged or has an unknown format. Other errors pass.
 */
extern ErrorData *DynAttemptRead(void (*function)(void *arg), void *arg);

/* DynAttemptRead of a storage relation's manifest. */
extern ErrorData *DynAttemptOpen(Relation storage);

/* Repeats what these have returned, if anything, as a warning. */
extern void DynWarnOfDamage(const ErrorData *error);

/* DynAttemptRead for damage alone, returning the message. */
extern const char *DynFindDamage(void (*function)(void *arg), void *arg);

#endif /* DYN_ATTEMPT_H */
