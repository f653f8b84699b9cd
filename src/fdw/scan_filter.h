/*
 * scan_filter.h
 *	  Runs a scan's filter on whole strides, and tracks the rows that its LIMIT will keep.
 */
#ifndef DYN_SCAN_FILTER_H
#define DYN_SCAN_FILTER_H

#include "src/fdw/scan_spec.h"
#include "src/table/table.h"
#include "nodes/execnodes.h"

typedef struct DynScanFilter DynScanFilter;

/* NULL if the plan asks for neither. It may take the node's filter over. */
extern DynScanFilter *DynScanFilterBegin(ForeignScanState *node, const DynTable *table);

/*
 * Starts, or starts over, in a memory context that is soon reset. "values" are the whole
 * plan's, and need not last.
 */
extern void DynScanFilterStart(DynScanFilter *filter, const NullableDatum *values,
							   DynScope *scope);

/* For each row in the scan's slot. False if it fails a filter that was taken over. */
extern bool DynScanFilterTakes(DynScanFilter *filter);

#endif /* DYN_SCAN_FILTER_H */
