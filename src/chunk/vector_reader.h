/*
 * vector_reader.h
 *	  What a column cursor needs of the code behind a DynStride. Internal to src/chunk.
 */
#ifndef DYN_VECTOR_READER_H
#define DYN_VECTOR_READER_H

#include "src/chunk/stride_reader.h"

/* All its memory is in the frame's context. It shares the blocks that the two hold. */
extern DynStride *DynCreateVectorReader(DynCursorFrame *frame, DynStrideReader *reader);

/* Forgets what it has decoded. The stripe must last until the next call. */
extern void DynOpenVectorReader(DynStride *stride, const DynStripe *stripe, int number);

#endif /* DYN_VECTOR_READER_H */
