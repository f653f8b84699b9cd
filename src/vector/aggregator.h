/*
 * aggregator.h
 *	  Filters, groups and aggregates what a scan yields, in batches or row by row.
 */
#ifndef DYN_AGGREGATOR_H
#define DYN_AGGREGATOR_H

#include "src/table/row.h"
#include "src/tablet/batch.h"
#include "src/vector/term.h"
#include "src/vector/top.h"

/* A condition of HAVING. */
typedef struct DynGroupTest
{
	int output;
	int outcomes;
	double value;
} DynGroupTest;

/* A group that is complete is dropped if it is not in the top, or fails a test. */
typedef struct DynGroupRules
{
	bool is_sorted; /* the rows are, by the keys, which are columns */
	DynTopOrder top;
	int top_output;
	int ntests;
} DynGroupRules;

typedef struct DynAggregation
{
	List *filter;
	List *outputs; /* partial Aggrefs, and the keys */
	DynGroupRules rules;
	const DynGroupTest *tests;
	bool sees_all_rows; /* no other process has some */
} DynAggregation;

typedef struct DynAggregateCounters
{
	uint64 rows; /* that it was given */
	uint64 rejected_rows;
	uint64 strides_by_statistics;
	uint64 discarded_groups;
	uint64 early_flushes; /* for want of work_mem */
} DynAggregateCounters;

typedef struct DynAggregator DynAggregator;

extern DynAggregator *DynCreateAggregator(const DynAggregation *plan,
										  DynEvaluator *evaluator,
										  const DynSchema *schema,
										  DynAggregateCounters *counters);
extern void DynRestartAggregator(DynAggregator *self);

/* For the scan to fill. */
extern DynColumnBatch *DynBatchOfAggregator(DynAggregator *self);

/* These must be called in a context that is reset in between. False to reject the batch.
 */
extern void DynAggregateRow(DynAggregator *self, DynRow row);
extern bool DynAggregateBatch(DynAggregator *self);

/* Says that other processes may have the rows between the last and the next. */
extern void DynNoteGap(DynAggregator *self);
extern void DynFinishAggregating(DynAggregator *self);
extern bool DynAggregatorIsFinished(const DynAggregator *self);

/* False if there is no group until more has been put in. In the current memory context.
 */
extern bool DynNextGroup(DynAggregator *self, Datum *values, bool *isnull);

#endif /* DYN_AGGREGATOR_H */
