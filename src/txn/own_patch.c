/*
 * own_patch.c
 *	  Lays a patch on what this transaction has written to the key already.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "src/chunk/filter.h"
#include "src/storage/lease.h"
#include "src/table/overflow.h"
#include "src/txn/own_patch.h"

/*
 * One patch in this many reads the row, for a base. Choosing them by chance needs
 * no count, and keeps a reader's chain this long on average wherever it is stored.
 */
#define PATCHES_PER_BASE 8

static void
add_base(DynProbe *probe, DynSlice key, DynPatch *patch)
{
	DynTimestamp closed = DynClosedTimestamp();

	if (!DynTrySearchAt(&probe->search, closed, key, DynHashKey(key), &probe->newest))
		return;
	patch->base_timestamp = closed;
	if (DynNewestIsRow(&probe->newest))
		patch->base = DynBufferSlice(&probe->newest.value);
}

/* Our whole version means that the row is ours alone, so the outcome is known. */
static DynVersion
patch_own_row(const DynSchema *schema, const DynNewest *own, DynSlice key,
			  const DynPatchBody *body)
{
	bool exists = DynNewestIsRow(own);
	DynRow row = {key, DynApplyPatchBody(schema, body,
										 exists ? DynBufferSlice(&own->value)
												: DynMakeSlice(NULL, 0))};

	if (DynRowHasOverflow(row.value))
		(void) DynRequireNoOverflow(schema, row, schema->desc->natts, NULL);
	return (DynVersion){
		.value = row.value,
		.tag = exists ? DynMakeTag(DYN_VERSION_ROW, LockTupleNoKeyExclusive)
					  : DynMakeTag(DYN_VERSION_ROW, LockTupleExclusive) | DYN_TAG_FRESH};
}

DynVersion
DynMakeOwnPatch(const DynSchema *schema, DynProbe *probe, DynSlice key, DynPatch header,
				const DynPatchBody *body)
{
	const DynNewest *own = &probe->newest;
	DynBuffer value;

	if (!own->found || own->candidate.author != DYN_AUTHOR_SELF)
	{
		header.body = DynEncodePatchBody(schema, body);
		if (pg_prng_uint32(&pg_global_prng_state) % PATCHES_PER_BASE == 0)
			add_base(probe, key, &header);
	}
	else if (DynTagKind(own->candidate.version.tag) == DYN_VERSION_PATCH)
	{
		DynPatch earlier = DynDecodePatch(DynBufferSlice(&own->value));

		header.lock.exclusive |= earlier.lock.exclusive;
		header.lock.shared |= earlier.lock.shared;
		header.base_timestamp = earlier.base_timestamp;
		header.base = earlier.base;
		header.body = DynCombinePatchBodies(schema, earlier.body, body);
	}
	else
		return patch_own_row(schema, own, key, body);

	DynBufferInit(&value);
	DynEncodePatch(&header, &value);
	return (DynVersion){.value = DynBufferSlice(&value),
						.tag = DynMakeTag(DYN_VERSION_PATCH, LockTupleNoKeyExclusive)};
}
