/*
 * pass.h
 *	  One pass of the balancer over a database: it measures, plans and acts.
 */
#ifndef DYN_PASS_H
#define DYN_PASS_H

#include "src/balancer/log.h"

typedef enum DynPassKind
{
	DYN_PASS_DRY_RUN,
	DYN_PASS_MANUAL,
	DYN_PASS_SCHEDULED /* obeys schedules, and asks for the next pass */
} DynPassKind;

/* Calls a function that needs a transaction, and keeps the current memory context. */
typedef void (*DynStepRunner)(void (*step)(void *arg), void *arg);

/* Changes only the user's own tables. Returns a DynBalancerEntry for each action. */
extern List *DynBalance(DynPassKind kind, DynStepRunner run_step);

#endif /* DYN_PASS_H */
