/*
 * reader.h
 *	  Scans a key range of a tablet, merging all its stores.
 */
#ifndef DYN_READER_H
#define DYN_READER_H

#include "src/tablet/view.h"

typedef struct DynReader DynReader;

/* It lives in the current memory context. The view and stats must outlast it. */
extern DynReader *DynReaderCreate(DynTablet *tablet, const DynView *view,
								  DynReadStats *stats);

/* The scope, which may be NULL, must last until the next seek. */
extern void DynReaderSeek(DynReader *reader, const DynKeyRange *range, bool backward,
						  const DynScope *scope);

/* The next row, which lasts until the next call, or NULL. */
extern const DynVersion *DynReaderNext(DynReader *reader);

#endif /* DYN_READER_H */
