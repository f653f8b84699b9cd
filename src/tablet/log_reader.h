/*
 * log_reader.h
 *	  Reads a range of one log's rows.
 */
#ifndef DYN_LOG_READER_H
#define DYN_LOG_READER_H

#include "src/tablet/batch.h"
#include "src/tablet/log_map.h"

#define DYN_ALL_LOG_ROWS PG_UINT64_MAX

/* What to do about the rows that follow a commit in flight. */
typedef enum DynLogMode
{
	DYN_LOG_UNNUMBERED, /* yield them, with meaningless indexes; forward only */
	DYN_LOG_WAIT,		/* wait for that commit, if the view sees any of them */
	DYN_LOG_STOP		/* end before them, or before any row that the view misses */
} DynLogMode;

typedef struct DynLogEntry
{
	DynLogKey key; /* with its place in the log */
	DynVersion version;
} DynLogEntry;

/* True of all rows from some row on. */
typedef bool (*DynLogTest)(void *arg, const DynLogEntry *entry);

typedef struct DynLogReader DynLogReader;

/* It lives in the current memory context. The view and stats must outlast it. */
extern DynLogReader *DynLogReaderCreate(DynTablet *tablet, const DynView *view,
										DynReadStats *stats, DynLogMode mode);

/* Before a seek. An excluded row is passed over, or given as a tombstone. */
extern void DynLogReaderNarrow(DynLogReader *reader, const DynScope *scope);

/* To the rows in [low, high). Our own follow the rest, from DYN_FIRST_OWN_ROW. */
extern void DynLogReaderSeek(DynLogReader *reader, int log, uint64 low, uint64 high,
							 bool backward);

/* The first committed row that passes the test, or the end. A seek must follow. */
extern uint64 DynLogReaderSearch(DynLogReader *reader, int log, DynLogTest test,
								 void *arg);

/* The next row, expired or not, which lasts until the next call; or NULL. */
extern const DynLogEntry *DynLogReaderNext(DynLogReader *reader);

/*
 * Fills the batch with the next rows if it can. Otherwise DynLogReaderNext must
 * follow.
 */
extern bool DynLogReaderNextBatch(DynLogReader *reader, DynColumnBatch *batch);

/* Has the rows of that batch come again. */
extern void DynLogReaderRejectBatch(DynLogReader *reader);

/* After a seek. Its pointers must not be used. */
extern const DynLogMap *DynLogReaderMap(DynLogReader *reader);

/* After a forward seek: where the next committed row starts, whether in view or not. */
extern DynLogPoint DynLogReaderPoint(DynLogReader *reader);

#endif /* DYN_LOG_READER_H */
