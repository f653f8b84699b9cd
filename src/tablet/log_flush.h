/*
 * log_flush.h
 *	  Writes the rows that logs have in a dynamic store as chunks.
 */
#ifndef DYN_LOG_FLUSH_H
#define DYN_LOG_FLUSH_H

#include "nodes/pg_list.h"

#include "src/tablet/run_writer.h"

/*
 * Writes the rows of "parked" or, if that is NULL, of all that have committed and are
 * not among "running". The store takes no more records.
 */
extern void DynWriteLogRows(DynTablet *tablet, DynRunWriter *writer,
							const DynStore *store, DynPosition flushed,
							const List *running, const DynCommit *parked);

#endif /* DYN_LOG_FLUSH_H */
