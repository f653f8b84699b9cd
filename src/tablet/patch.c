/*
 * patch.c
 *	  Versions that change a part of a row, and folding them into the row.
 */
#include "postgres.h"

#include "src/tablet/patch.h"

typedef struct Link
{
	DynVersion version; /* its value has only a size */
	size_t offset;
} Link;

void (*dyn_apply_patches_hook)(Relation storage, const DynSlice *bodies, int count,
							   DynBuffer *row) = NULL;

void
DynEncodePatch(const DynPatch *patch, DynBuffer *value)
{
	value->size = 0;
	DynPutVarint(value, patch->lock.exclusive);
	DynPutVarint(value, patch->lock.shared);
	DynPutVarint(value, patch->grouping);
	DynPutVarint(value, patch->base_timestamp);
	if (patch->base_timestamp != DYN_NO_TIMESTAMP)
		DynPutSlice(value, patch->base);
	DynPutBytes(value, patch->body.data, patch->body.size);
}

DynPatch
DynDecodePatch(DynSlice value)
{
	DynByteReader reader = DynMakeByteReader(value);
	DynPatch patch = {0};

	patch.lock.exclusive = (uint32) DynGetVarint(&reader);
	patch.lock.shared = (uint32) DynGetVarint(&reader);
	patch.grouping = (uint32) DynGetVarint(&reader);
	patch.base_timestamp = DynGetVarint(&reader);
	if (patch.base_timestamp != DYN_NO_TIMESTAMP)
		patch.base = DynGetSlice(&reader);
	patch.body = DynGetBytes(&reader, DynBytesLeft(&reader));
	if (reader.failed)
		ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
						errmsg("invalid partial row in a dynamic table")));
	return patch;
}

bool
DynBaseOfPatch(DynSlice value, DynVersion *base)
{
	DynPatch patch = DynDecodePatch(value);

	*base = (DynVersion){.value = patch.base,
						 .timestamp = patch.base_timestamp,
						 .sequence = PG_UINT64_MAX,
						 .tag = DynFoldedTag(0, patch.base)};
	return patch.base_timestamp != DYN_NO_TIMESTAMP;
}

void
DynChainInit(DynChain *chain)
{
	DynBufferInit(&chain->links);
	DynBufferInit(&chain->values);
}

void
DynChainReset(DynChain *chain)
{
	chain->links.size = chain->values.size = 0;
}

void
DynChainAdd(DynChain *chain, const DynVersion *version)
{
	Link link = {*version, chain->values.size};

	link.version.key = DynMakeSlice(NULL, 0);
	DynPutBytes(&chain->values, version->value.data, version->value.size);
	DynPutBytes(&chain->links, &link, sizeof(link));
}

int
DynChainLength(const DynChain *chain)
{
	return (int) (chain->links.size / sizeof(Link));
}

DynVersion
DynChainAt(const DynChain *chain, int index)
{
	const Link *link = (const Link *) chain->links.data + index;
	DynVersion version = link->version;

	version.value.data = chain->values.data + link->offset;
	return version;
}

static int
compare_links(const void *a, const void *b)
{
	const DynVersion *left = &((const Link *) a)->version;
	const DynVersion *right = &((const Link *) b)->version;

	return (int) DynVersionIsNewer(right, left) - (int) DynVersionIsNewer(left, right);
}

DynTimestamp
DynFoldChain(DynChain *chain, Relation storage, const DynVersion *below, DynBuffer *row)
{
	int length = DynChainLength(chain);
	DynSlice *bodies = palloc(length * sizeof(DynSlice));
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;
	int count = 0;

	/* Newest first, as they mostly are already. */
	qsort(chain->links.data, length, sizeof(Link), compare_links);
	for (int i = length - 1; i >= 0; i--)
	{
		DynVersion version = DynChainAt(chain, i);

		if ((below == NULL || DynVersionIsNewer(&version, below)) &&
			(i == 0 || DynChainAt(chain, i - 1).timestamp != version.timestamp))
		{
			bodies[count++] = DynDecodePatch(version.value).body;
			oldest = Min(oldest, version.timestamp);
		}
	}
	dyn_apply_patches_hook(storage, bodies, count, row);
	pfree(bodies);
	return oldest;
}
