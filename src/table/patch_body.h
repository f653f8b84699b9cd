/*
 * patch_body.h
 *	  What a patch does to a row: steps on its columns.
 */
#ifndef DYN_PATCH_BODY_H
#define DYN_PATCH_BODY_H

#include "utils/rel.h"

#include "src/table/row.h"
#include "src/table/total.h"

typedef struct DynPatchBody
{
	DynSlice fallback; /* what an upsert inserts if there is no row; or empty */
	int nsteps;
	DynStep *steps;
} DynPatchBody;

extern void DynPatchBodyInit(void);

/* These work in the current memory context. */
extern DynSlice DynEncodePatchBody(const DynSchema *schema, const DynPatchBody *body);

/* One body that does the work of an encoded one and then of "next". */
extern DynSlice DynCombinePatchBodies(const DynSchema *schema, DynSlice first,
									  const DynPatchBody *next);

/* A row's value after the patch; empty, before or after, for no row. */
extern DynSlice DynApplyPatchBody(const DynSchema *schema, const DynPatchBody *body,
								  DynSlice value);

#endif /* DYN_PATCH_BODY_H */
