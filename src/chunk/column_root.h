/*
 * column_root.h
 *	  The root of a column chunk. Internal to src/chunk.
 *
 * It has two children for each stripe under one separator: all its streams, and its
 * footer. The summary comes last, under a separator above every key.
 */
#ifndef DYN_COLUMN_ROOT_H
#define DYN_COLUMN_ROOT_H

#include "src/chunk/index_block.h"

#define DYN_CHILDREN_PER_STRIPE 2

static inline uint32
DynCountStripes(const DynIndexBlock *root)
{
	return root->count / DYN_CHILDREN_PER_STRIPE;
}

/* Returns NULL, or a phrase that says what is wrong. */
static inline const char *
DynColumnRootOpen(DynIndexBlock *root, DynSlice bytes)
{
	const char *problem = DynRootBlockOpen(root, DYN_CHUNK_COLUMNS, bytes);

	if (problem == NULL && DynCountStripes(root) == 0)
		return "root block has no stripes";
	return problem;
}

/* The one after the last stripe is the summary. */
static inline uint64
DynStripeOffset(const DynIndexBlock *root, uint32 stripe)
{
	return DynIndexBlockOffset(root, stripe * DYN_CHILDREN_PER_STRIPE);
}

static inline uint64
DynFooterOffset(const DynIndexBlock *root, uint32 stripe)
{
	return DynIndexBlockOffset(root, stripe * DYN_CHILDREN_PER_STRIPE + 1);
}

static inline uint64
DynSummaryOffset(const DynIndexBlock *root)
{
	return DynStripeOffset(root, DynCountStripes(root));
}

#endif /* DYN_COLUMN_ROOT_H */
