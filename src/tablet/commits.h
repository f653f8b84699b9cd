/*
 * commits.h
 *	  Finds when a key was written.
 */
#ifndef DYN_COMMITS_H
#define DYN_COMMITS_H

#include "src/tablet/search.h"

/*
 * The timestamp of the key's oldest version in a view that has "since" set, or
 * DYN_NO_TIMESTAMP. Sets *is_last unless the view holds a later one too.
 */
extern DynTimestamp DynSearchFirstCommit(DynSearch *search, const DynView *view,
										 DynSlice key, bool *is_last);

#endif /* DYN_COMMITS_H */
