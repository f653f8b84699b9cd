/*
 * row_cursor.h
 *	  Moves over the versions of a row chunk. Internal to src/chunk.
 */
#ifndef DYN_ROW_CURSOR_H
#define DYN_ROW_CURSOR_H

#include "src/chunk/cursor_kind.h"

extern const DynCursorKind dyn_row_cursor;

#endif /* DYN_ROW_CURSOR_H */
