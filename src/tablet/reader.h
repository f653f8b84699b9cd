/*
 * reader.h
 *	  Scans a key range of a tablet, merging all its stores.
 */
#ifndef DYN_READER_H
#define DYN_READER_H

#include "src/tablet/batch.h"

typedef struct DynReader DynReader;

/* It lives in the current memory context. The view and stats must outlast it. */
extern DynReader *DynReaderCreate(DynTablet *tablet, const DynView *view,
								  DynReadStats *stats);

/* The scope, which may be NULL, must last until the next seek. */
extern void DynReaderSeek(DynReader *reader, const DynKeyRange *range, bool backward,
						  const DynScope *scope);

/* Lets a forward scan yield this batch in place of rows. */
extern void DynReaderUseBatch(DynReader *reader, DynColumnBatch *batch);

/*
 * The next row, which lasts until the next call, or NULL. A batch has only a key,
 * which none of its rows is below.
 */
extern const DynVersion *DynReaderNext(DynReader *reader, bool *is_batch);

/* Has the rows of the batch just yielded come again. */
extern void DynReaderRejectBatch(DynReader *reader);

#endif /* DYN_READER_H */
