/*
 * manifest.c
 *	  The manifest's bytes, described in docs/format.md.
 */
#include "postgres.h"

#include "src/storage/annex.h"
#include "src/storage/runs.h"

#define CHUNK_CLIPPED 0x01
#define CHUNK_BULK 0x02
#define CHUNK_PLACED 0x04
#define CHUNK_VIEW 0x08

/* Of bytes or versions. No chunk comes near it, and estimates on it cannot overflow. */
#define MAX_AMOUNT (UINT64CONST(1) << 56)

static void
put_extents(DynBuffer *bytes, const DynExtent *extents, int nextents)
{
	DynPutVarint(bytes, nextents);
	for (int i = 0; i < nextents; i++)
	{
		DynPutVarint(bytes, extents[i].start);
		DynPutVarint(bytes, extents[i].count);
	}
}

static uint64
get_amount(DynByteReader *reader)
{
	uint64 amount = DynGetVarint(reader);

	reader->failed |= amount > MAX_AMOUNT;
	return amount;
}

static DynExtent *
get_extents(DynByteReader *reader, int *nextents)
{
	DynExtent *extents;

	*nextents = DynGetCount(reader);
	extents = palloc(*nextents * sizeof(DynExtent));
	for (int i = 0; i < *nextents; i++)
	{
		uint64 start = DynGetVarint(reader);
		uint64 count = DynGetVarint(reader);

		if (start == 0 || start > MaxBlockNumber || count > MaxBlockNumber - start)
			reader->failed = true;
		extents[i] = (DynExtent){(BlockNumber) start, (uint32) count};
	}
	return extents;
}

static void
put_garbage(DynBuffer *bytes, const DynGarbage *garbage)
{
	for (int kind = 0; kind < DYN_DIGEST_COUNT; kind++)
		DynPutSlice(bytes, garbage->digests[kind]);
	DynPutVarint(bytes, garbage->deleted_streak);
	DynPutByte(bytes, garbage->all_rows_expire);
	DynPutByte(bytes, garbage->has_patched_rows);
	DynPutVarint(bytes, garbage->time_column);
	DynPutVarint(bytes, garbage->history_basis);
}

static void
get_garbage(DynByteReader *reader, DynGarbage *garbage)
{
	for (int kind = 0; kind < DYN_DIGEST_COUNT; kind++)
		garbage->digests[kind] = DynGetSlice(reader);
	garbage->deleted_streak = DynGetVarint(reader);
	garbage->all_rows_expire = DynGetByte(reader) != 0;
	garbage->has_patched_rows = DynGetByte(reader) != 0;
	garbage->time_column = (int16) DynGetVarint(reader);
	garbage->history_basis = (uint32) DynGetVarint(reader);
}

/* What chunks and annexes both have. */
static void
put_body(DynBuffer *bytes, const DynChunk *chunk)
{
	DynPutFixed(bytes, chunk->id, 8);
	DynPutByte(bytes, chunk->layout.kind);
	DynPutByte(bytes, chunk->origin);
	DynPutByte(bytes, chunk->fit);
	DynPutVarint(bytes, chunk->layout.size);
	DynPutVarint(bytes, chunk->raw_bytes);
	DynPutVarint(bytes, chunk->nuses);
	for (int i = 0; i < chunk->nuses; i++)
	{
		DynPutVarint(bytes,
					 chunk->uses[i].annex - (i > 0 ? chunk->uses[i - 1].annex : 0));
		DynPutVarint(bytes, chunk->uses[i].bytes);
	}
	put_extents(bytes, chunk->extents, chunk->nextents);
}

static void
get_body(DynByteReader *reader, DynChunk *chunk)
{
	chunk->id = DynGetFixed(reader, 8);
	chunk->layout.kind = (DynChunkKind) DynGetByte(reader);
	chunk->origin = (DynChunkOrigin) DynGetByte(reader);
	chunk->fit = (DynFit) DynGetByte(reader);
	chunk->layout.size = get_amount(reader);
	chunk->raw_bytes = get_amount(reader);
	chunk->nuses = DynGetCount(reader);
	chunk->uses = chunk->nuses > 0 ? palloc(chunk->nuses * sizeof(DynUse)) : NULL;
	for (int i = 0; i < chunk->nuses; i++)
	{
		chunk->uses[i].annex =
			DynGetVarint(reader) + (i > 0 ? chunk->uses[i - 1].annex : 0);
		chunk->uses[i].bytes = get_amount(reader);
	}
	chunk->extents = get_extents(reader, &chunk->nextents);

	if (chunk->layout.kind > DYN_CHUNK_DICTIONARY || chunk->origin >= DYN_ORIGIN_COUNT ||
		chunk->fit > DYN_FIT_OUTDATED || chunk->nextents == 0)
		reader->failed = true;
}

static void
put_annexes(DynBuffer *bytes, const DynManifest *manifest)
{
	DynPutVarint(bytes, manifest->nannexes);
	for (int i = 0; i < manifest->nannexes; i++)
	{
		const DynChunk *annex = &manifest->annexes[i];

		put_body(bytes, annex);
		if (annex->layout.kind != DYN_CHUNK_DICTIONARY)
			continue;
		DynPutByte(bytes, annex->is_current);
		DynPutByte(bytes, annex->policy);
		DynPutVarint(bytes, annex->ratio);
		DynPutSlice(bytes, annex->range.lower);
	}
}

static void
get_annexes(DynByteReader *reader, DynManifest *manifest)
{
	manifest->nannexes = DynGetCount(reader);
	manifest->annexes = palloc0(manifest->nannexes * sizeof(DynChunk));
	for (int i = 0; i < manifest->nannexes; i++)
	{
		DynChunk *annex = &manifest->annexes[i];

		get_body(reader, annex);
		if (annex->layout.kind == DYN_CHUNK_DICTIONARY)
		{
			annex->is_current = DynGetByte(reader) != 0;
			annex->policy = (DynSamplingPolicy) DynGetByte(reader);
			annex->ratio = (uint32) DynGetVarint(reader);
			annex->range.lower = DynGetSlice(reader);
		}
		if (!DynChunkIsAnnex(annex) || annex->policy >= DYN_POLICY_COUNT ||
			annex->layout.size == 0 || (i > 0 && annex->id <= annex[-1].id))
			reader->failed = true;
	}
}

static void
put_chunk(DynBuffer *bytes, const DynChunk *chunk)
{
	put_body(bytes, chunk);
	DynPutFixed(bytes, chunk->run, 8);
	DynPutVarint(bytes, (chunk->clipped ? CHUNK_CLIPPED : 0) |
							(chunk->is_bulk ? CHUNK_BULK : 0) |
							(chunk->is_placed ? CHUNK_PLACED : 0) |
							(chunk->share != 0 ? CHUNK_VIEW : 0));
	if (chunk->is_placed)
	{
		DynPutVarint(bytes, chunk->log);
		DynPutVarint(bytes, chunk->place.row);
		DynPutVarint(bytes, chunk->place.weight);
	}
	if (chunk->share != 0)
		DynPutVarint(bytes, chunk->share);
	DynPutVarint(bytes, chunk->layout.decoded_size);
	DynPutVarint(bytes, chunk->layout.root_offset);
	DynPutVarint(bytes, chunk->layout.filter_offset);
	DynPutVarint(bytes, chunk->layout.filter_blocks);
	DynPutVarint(bytes, chunk->layout.data_blocks);
	DynPutSlice(bytes, chunk->range.lower);
	DynPutSlice(bytes, chunk->range.upper);
	DynPutFixed(bytes, chunk->min_timestamp, 8);
	DynPutFixed(bytes, chunk->max_timestamp, 8);
	DynPutVarint(bytes, chunk->max_xid);
	DynPutVarint(bytes, chunk->pending_xid);
	DynPutVarint(bytes, chunk->versions);
	DynPutVarint(bytes, chunk->tombstones);
	DynPutVarint(bytes, chunk->patches);
	DynPutVarint(bytes, chunk->live_keys);
	DynPutVarint(bytes, chunk->inserts);
	put_garbage(bytes, &chunk->garbage);
}

static void
get_chunk(DynByteReader *reader, DynChunk *chunk)
{
	uint64 flags;

	get_body(reader, chunk);
	chunk->run = DynGetFixed(reader, 8);
	flags = DynGetVarint(reader);
	chunk->clipped = (flags & CHUNK_CLIPPED) != 0;
	chunk->is_bulk = (flags & CHUNK_BULK) != 0;
	chunk->is_placed = (flags & CHUNK_PLACED) != 0;
	chunk->log = chunk->is_placed ? (int) DynGetVarint(reader) : 0;
	chunk->place.row = chunk->is_placed ? DynGetVarint(reader) : 0;
	chunk->place.weight = chunk->is_placed ? DynGetVarint(reader) : 0;
	chunk->share = (flags & CHUNK_VIEW) != 0 ? (uint32) DynGetVarint(reader) : 0;
	chunk->layout.decoded_size = get_amount(reader);
	chunk->layout.root_offset = DynGetVarint(reader);
	chunk->layout.filter_offset = DynGetVarint(reader);
	chunk->layout.filter_blocks = (uint32) DynGetVarint(reader);
	chunk->layout.data_blocks = DynGetVarint(reader);
	chunk->range.lower = DynGetSlice(reader);
	chunk->range.upper = DynGetSlice(reader);
	chunk->min_timestamp = DynGetFixed(reader, 8);
	chunk->max_timestamp = DynGetFixed(reader, 8);
	chunk->max_xid = DynGetVarint(reader);
	chunk->pending_xid = DynGetVarint(reader);
	chunk->versions = get_amount(reader);
	chunk->tombstones = get_amount(reader);
	chunk->patches = get_amount(reader);
	chunk->live_keys = get_amount(reader);
	chunk->inserts = get_amount(reader);
	get_garbage(reader, &chunk->garbage);

	if ((flags & ~(CHUNK_CLIPPED | CHUNK_BULK | CHUNK_PLACED | CHUNK_VIEW)) != 0 ||
		chunk->share > DYN_WHOLE_SHARE || DynChunkIsAnnex(chunk) ||
		chunk->layout.filter_blocks == 0 ||
		DynSliceCompare(chunk->range.lower, chunk->range.upper) >= 0)
		reader->failed = true;
}

static void
put_expiry(DynBuffer *bytes, const DynManifest *manifest)
{
	DynPutVarint(bytes, manifest->expired_timestamp);
	DynPutVarint(bytes, manifest->npast_rules);
	for (int i = 0; i < manifest->npast_rules; i++)
	{
		const DynExpiryRule *rule = &manifest->past_rules[i];

		DynPutByte(bytes, rule->is_set);
		DynPutVarint(bytes, rule->column);
		DynPutVarint(bytes, rule->delay);
		DynPutVarint(bytes, rule->missing);
		DynPutFixed(bytes, rule->until, 8);
	}
}

static void
get_expiry(DynByteReader *reader, DynManifest *manifest)
{
	manifest->expired_timestamp = DynGetVarint(reader);
	manifest->npast_rules = DynGetCount(reader);
	manifest->past_rules = palloc(manifest->npast_rules * sizeof(DynExpiryRule));
	for (int i = 0; i < manifest->npast_rules; i++)
	{
		DynExpiryRule *rule = &manifest->past_rules[i];

		rule->is_set = DynGetByte(reader) != 0;
		rule->column = (int16) DynGetVarint(reader);
		rule->delay = (int64) DynGetVarint(reader);
		rule->missing = DynGetVarint(reader);
		rule->until = DynGetFixed(reader, 8);
		if (rule->column < 0 || rule->delay < 0)
			reader->failed = true;
	}
}

static void
put_shards(DynBuffer *bytes, const DynManifest *manifest)
{
	static const DynShard only = {.cell = DYN_DEFAULT_CELL};
	const DynShard *shards = manifest->nshards > 0 ? manifest->shards : &only;
	int count = Max(manifest->nshards, 1);

	DynPutVarint(bytes, manifest->shard_serial);
	DynPutVarint(bytes, count);
	for (int i = 0; i < count; i++)
	{
		DynPutVarint(bytes, shards[i].id);
		DynPutSlice(bytes, shards[i].pivot);
		DynPutVarint(bytes, shards[i].cell - DYN_DEFAULT_CELL);
	}
}

static void
get_shards(DynByteReader *reader, DynManifest *manifest)
{
	manifest->shard_serial = DynGetVarint(reader);
	manifest->nshards = DynGetCount(reader);
	manifest->shards = palloc0(manifest->nshards * sizeof(DynShard));
	for (int i = 0; i < manifest->nshards; i++)
	{
		DynShard *shard = &manifest->shards[i];
		uint64 cell;

		shard->id = DynGetVarint(reader);
		shard->pivot = DynGetSlice(reader);
		cell = DynGetVarint(reader);
		shard->cell = (uint16) cell + DYN_DEFAULT_CELL;
		if (cell > PG_UINT16_MAX || shard->id > manifest->shard_serial ||
			(i == 0 ? shard->pivot.size > 0
					: DynSliceCompare(shard[-1].pivot, shard->pivot) >= 0))
			reader->failed = true;
	}
	if (manifest->nshards == 0 || manifest->nshards > DYN_MAX_SHARDS)
		reader->failed = true;
}

void
DynEncodeManifest(DynManifest *manifest, DynBuffer *bytes)
{
	DynSortChunks(manifest);
	DynDropUnusedAnnexes(manifest);

	DynPutVarint(bytes, 0); /* features that a reader must know */
	DynPutFixed(bytes, manifest->retained_timestamp, 8);
	DynPutVarint(bytes, manifest->forgotten_xid);
	put_expiry(bytes, manifest);
	DynEncodeLogs(&manifest->logs, bytes);
	DynPutVarint(bytes, manifest->journal_first_page);
	put_extents(bytes, manifest->journal, manifest->njournal);

	put_shards(bytes, manifest);
	DynPutVarint(bytes, manifest->flushed);
	DynPutVarint(bytes, manifest->nchunks);
	for (int i = 0; i < manifest->nchunks; i++)
		put_chunk(bytes, &manifest->chunks[i]);
	put_annexes(bytes, manifest);
}

uint64
DynManifestFeatures(DynSlice bytes)
{
	DynByteReader reader = DynMakeByteReader(bytes);

	return DynGetVarint(&reader);
}

DynManifest *
DynDecodeManifest(DynSlice bytes)
{
	DynByteReader reader = DynMakeByteReader(bytes);
	DynManifest *manifest = palloc0(sizeof(DynManifest));

	if (DynGetVarint(&reader) != 0)
		return NULL;
	manifest->retained_timestamp = DynGetFixed(&reader, 8);
	manifest->forgotten_xid = DynGetVarint(&reader);
	get_expiry(&reader, manifest);
	DynDecodeLogs(&reader, &manifest->logs);
	manifest->journal_first_page = DynGetVarint(&reader);
	manifest->journal = get_extents(&reader, &manifest->njournal);

	get_shards(&reader, manifest);
	manifest->flushed = DynGetVarint(&reader);
	manifest->nchunks = DynGetCount(&reader);
	manifest->chunks = palloc0(manifest->nchunks * sizeof(DynChunk));
	for (int i = 0; i < manifest->nchunks; i++)
		get_chunk(&reader, &manifest->chunks[i]);
	get_annexes(&reader, manifest);

	if (reader.failed || DynBytesLeft(&reader) > 0 || !DynDeriveRuns(manifest) ||
		!DynMeasureAnnexes(manifest))
		return NULL;
	DynMarkRepeats(manifest);
	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		manifest->stored_bytes += chunk->is_repeat ? 0 : chunk->layout.size;
		manifest->decoded_bytes += chunk->is_repeat ? 0 : chunk->layout.decoded_size;
		manifest->data_blocks += chunk->is_repeat ? 0 : chunk->layout.data_blocks;
	}
	return manifest;
}

void
DynCopyChunk(DynChunk *target, const DynChunk *source)
{
	size_t extent_bytes = source->nextents * sizeof(DynExtent);

	*target = *source;
	target->range.lower = DynCopySlice(source->range.lower);
	target->range.upper = DynCopySlice(source->range.upper);
	for (int kind = 0; kind < DYN_DIGEST_COUNT; kind++)
		target->garbage.digests[kind] = DynCopySlice(source->garbage.digests[kind]);
	target->extents = memcpy(palloc(extent_bytes), source->extents, extent_bytes);
	if (source->nuses > 0)
		target->uses = memcpy(palloc(source->nuses * sizeof(DynUse)), source->uses,
							  source->nuses * sizeof(DynUse));
}

void
DynManifestAddChunk(DynManifest *manifest, const DynChunk *chunk)
{
	manifest->chunks =
		repalloc(manifest->chunks, (manifest->nchunks + 1) * sizeof(DynChunk));
	manifest->chunks[manifest->nchunks++] = *chunk;
}

void
DynManifestRemoveChunk(DynManifest *manifest, DynChunk *chunk)
{
	*chunk = manifest->chunks[--manifest->nchunks];
}

DynChunk *
DynManifestFindChunk(const DynManifest *manifest, uint64 id)
{
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (manifest->chunks[i].id == id)
			return &manifest->chunks[i];
	}
	return NULL;
}

DynChunk *
DynManifestFindView(const DynManifest *manifest, const DynChunk *view)
{
	for (int i = 0; i < manifest->nchunks; i++)
	{
		DynChunk *chunk = &manifest->chunks[i];

		if (chunk->id == view->id &&
			DynSliceEqual(chunk->range.lower, view->range.lower) &&
			DynSliceEqual(chunk->range.upper, view->range.upper))
			return chunk;
	}
	return NULL;
}

const DynChunk *
DynManifestNextView(const DynManifest *manifest, const DynChunk *view)
{
	const DynChunk *end = manifest->chunks + manifest->nchunks;

	for (const DynChunk *next = view + 1; view->share != 0 && next < end; next++)
	{
		if (next->id == view->id)
			return next;
	}
	return NULL;
}
