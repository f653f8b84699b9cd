/*
 * own_patch.h
 *	  Lays a patch on what this transaction has written to the key already.
 */
#ifndef DYN_OWN_PATCH_H
#define DYN_OWN_PATCH_H

#include "src/table/patch_body.h"
#include "src/txn/probe.h"

/*
 * Follows a DYN_PROBE_LOCKS of the key, and uses the probe up. "header" has the
 * lock. Returns the value and tag to write, in the current memory context.
 */
extern DynVersion DynMakeOwnPatch(const DynSchema *schema, DynProbe *probe, DynSlice key,
								  DynPatch header, const DynPatchBody *body);

#endif /* DYN_OWN_PATCH_H */
