/*
 * pieces.h
 *	  The key space, in pieces that the participants of a parallel scan take in turn.
 */
#ifndef DYN_PIECES_H
#define DYN_PIECES_H

#include "src/runtime/types.h"

/* It lives in shared memory. */
typedef struct DynPieces DynPieces;

/* The room for so many pieces, unless their keys are long. */
extern size_t DynPiecesSize(int count);

/* Cuts at ascending keys, or at as many of them as fit. Nobody may be taking pieces. */
extern void DynCutPieces(DynPieces *pieces, size_t size, const DynSlice *cuts, int ncuts);

/* The first piece that nobody has taken; false if none is left. */
extern bool DynTakePiece(DynPieces *pieces, DynKeyRange *piece);

#endif /* DYN_PIECES_H */
