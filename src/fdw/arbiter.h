/*
 * arbiter.h
 *	  Matches the conflict target of ON CONFLICT to a dynamic table's key.
 */
#ifndef DYN_ARBITER_H
#define DYN_ARBITER_H

#include "nodes/parsenodes.h"

/*
 * Removes each conflict target that names a dynamic table's key, for which the
 * planner would find no index. It refuses the others itself. Returns the OIDs of
 * further tables that the plan then depends on.
 */
extern List *DynResolveArbiters(Query *query);

#endif /* DYN_ARBITER_H */
