/*
 * column_cursor.h
 *	  Moves over the versions of a column chunk. Internal to src/chunk.
 */
#ifndef DYN_COLUMN_CURSOR_H
#define DYN_COLUMN_CURSOR_H

#include "src/chunk/cursor_kind.h"

extern const DynCursorKind dyn_column_cursor;

#endif /* DYN_COLUMN_CURSOR_H */
