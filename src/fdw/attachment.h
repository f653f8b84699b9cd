/*
 * attachment.h
 *	  Hangs our state on executor structs that have no field for it.
 */
#ifndef DYN_ATTACHMENT_H
#define DYN_ATTACHMENT_H

#include "nodes/execnodes.h"

/* Returns "size" zeroed bytes that last as long as the query's memory. */
extern void *DynAttach(EState *estate, const void *owner, size_t size);

/* NULL if nothing is attached to "owner". */
extern void *DynFindAttachment(const void *owner);

/* The query's own state, where "estate" may be that of an EvalPlanQual recheck. */
extern EState *DynMainEState(EState *estate);

/* Calls function(arg) when the query ends, unless an error ends it. */
extern void DynAtQueryEnd(EState *estate, ExprContextCallbackFunction function,
						  void *arg);

#endif /* DYN_ATTACHMENT_H */
