/*
 * index_method.h
 *	  The access methods of indexes.
 */
#ifndef DYN_INDEX_METHOD_H
#define DYN_INDEX_METHOD_H

#include "utils/rel.h"

/* The last phase of CREATE INDEX CONCURRENTLY, which core gives to the table's method. */
extern void DynValidateIndex(Relation storage, Relation index);

#endif /* DYN_INDEX_METHOD_H */
