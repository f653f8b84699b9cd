/*
 * hunk.h
 *	  Moves a row's long values into a hunk chunk, and puts them back.
 */
#ifndef DYN_HUNK_H
#define DYN_HUNK_H

#include "src/chunk/builder.h"
#include "src/chunk/cursor.h"
#include "src/chunk/reference.h"

typedef struct DynHunkBuilder DynHunkBuilder;

/* Of the format it uses the shape, the codec and the dictionary. */
extern DynHunkBuilder *DynHunkBuilderCreate(const DynChunkFormat *format, uint64 id,
											DynChunkSink sink, void *arg);

/* Returns the row as it is to be stored, which lasts until the next call. */
extern DynSlice DynExtractHunks(DynHunkBuilder *builder, DynSlice row);

/* The size is 0 if no value was long enough. Returns what the values took before. */
extern uint64 DynHunkBuilderFinish(const DynHunkBuilder *builder, DynChunkLayout *layout);

/* The bytes of a dictionary's chunk, in the current memory context. */
extern DynSlice DynBuildDictionaryChunk(DynSlice dictionary, DynChunkLayout *layout);

typedef enum DynHunkChoice
{
	DYN_HUNK_FETCH,
	DYN_HUNK_KEEP, /* the reference */
	DYN_HUNK_DROP  /* the column becomes null */
} DynHunkChoice;

typedef DynHunkChoice (*DynHunkChooser)(const void *arg, const DynReference *reference);

/* As a DynBlockFetch. */
typedef bool (*DynHunkFetch)(void *arg, const DynReference *reference,
							 DynBuffer *decoded);

typedef struct DynHunkResolver
{
	DynHunkFetch fetch;
	DynDictionaryFetch fetch_dictionary;
	void *arg;

	DynBuffer kept;
	DynBuffer wanted;
	DynBuffer block;
	DynBuffer row;
} DynHunkResolver;

extern void DynHunkResolverInit(DynHunkResolver *resolver, DynHunkFetch fetch,
								DynDictionaryFetch fetch_dictionary, void *arg);

/*
 * Changes *row, unless it fails, to bytes that last as long as the old ones and until
 * the next call. Without a chooser it fetches every value.
 */
extern DynCursorStatus DynResolveHunks(DynHunkResolver *resolver, const DynShape *shape,
									   DynHunkChooser choose, const void *choose_arg,
									   DynSlice *row);

#endif /* DYN_HUNK_H */
