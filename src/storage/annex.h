/*
 * annex.h
 *	  The hunk chunks and dictionaries that chunks refer to. Pure functions.
 */
#ifndef DYN_ANNEX_H
#define DYN_ANNEX_H

#include "src/storage/manifest.h"

/* NULL if there is none. The annexes must be sorted, as in a decoded manifest. */
extern DynChunk *DynFindAnnex(const DynManifest *manifest, uint64 id);

/* Keeps them sorted. */
extern void DynManifestAddAnnex(DynManifest *manifest, const DynChunk *annex);

/* Notes that the chunk needs an annex, and so many more of its bytes. */
extern void DynAddUse(DynChunk *chunk, uint64 annex, uint64 bytes);

/* Derives what is live in each. False if one that is needed is missing. */
extern bool DynMeasureAnnexes(DynManifest *manifest);

/* Removes those that nothing needs. */
extern void DynDropUnusedAnnexes(DynManifest *manifest);

/* The dictionary of one policy that is current for a key, or NULL. */
extern const DynChunk *DynCurrentDictionary(const DynManifest *manifest, DynSlice key,
											DynSamplingPolicy policy);

/* What a chunk, or a view of one, refers to in hunk chunks. */
extern uint64 DynHunkBytes(const DynChunk *chunk);

/* What its keys and values take when whole; or those that no dictionary suited. */
extern double DynRawBytes(const DynManifest *manifest, const DynChunk *chunk,
						  bool only_poor);

/* Why a chunk should be rewritten for its annexes' sake, or DYN_ORIGIN_COUNT. */
extern DynChunkOrigin DynRewriteReason(const DynManifest *manifest,
									   const DynChunk *chunk);

/* Should the values in a hunk chunk move to another? */
static inline bool
DynAnnexIsSpent(const DynChunk *annex)
{
	return annex->layout.kind == DYN_CHUNK_HUNKS &&
		   (annex->live_bytes * 2 < annex->layout.size || annex->fit == DYN_FIT_OUTDATED);
}

#endif /* DYN_ANNEX_H */
