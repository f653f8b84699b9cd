/*
 * maker.h
 *	  Works out the entries that a row has in an index.
 */
#ifndef DYN_MAKER_H
#define DYN_MAKER_H

#include "nodes/execnodes.h"

#include "src/index/entry.h"

typedef struct DynEntryMaker
{
	const DynIndex *index;
	ExprContext *context;
	ExprState *predicate;
	ExprState **expressions; /* for each column; NULL for a plain one */

	/* The caller may set the row's timestamp, if it is not to be the entries' own. */
	DynTimestamp written;

	/* Scratch. */
	DynBuffer key;
	DynBuffer value;
	DynBuffer stored;
} DynEntryMaker;

typedef struct DynEntry
{
	DynRow row;
	bool is_exclusive; /* its key lacks the row's, so other rows may want it too */
} DynEntry;

/* In key order, each once. Only an unfolding index gives a row more than one. */
typedef struct DynEntries
{
	int count;
	DynEntry *items;
} DynEntries;

/* Both live in the current memory context. Makers may share an expression context. */
extern void DynEntryMakerInit(DynEntryMaker *maker, const DynIndex *index,
							  ExprContext *context);

/*
 * Takes a row of the table and its key. The result is in the expression context's
 * per-tuple memory, which the caller resets. Raises 54000 past DYN_MAX_KEY_SIZE.
 */
extern DynEntries DynMakeEntries(DynEntryMaker *maker, TupleTableSlot *slot,
								 DynSlice row_key);

/* A row's indexed values as "(a, b)=(1, 2)"; NULL if the user may not read them. */
extern char *DynDescribeIndexedValues(DynEntryMaker *maker, TupleTableSlot *slot);

#endif /* DYN_MAKER_H */
