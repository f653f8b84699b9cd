/*
 * commit.h
 *	  Ties a transaction's writes to PostgreSQL's commit, abort and prepare.
 */
#ifndef DYN_COMMIT_H
#define DYN_COMMIT_H

#include "utils/rel.h"

extern void DynCommitInit(void);

/*
 * Call these while the storage relation still has its old file: before it is
 * copied, dropped or emptied. The last also does DynDiscardHistory.
 */
extern void DynBeforeStorageMove(Relation storage);
extern void DynBeforeStorageLoss(Relation storage);
extern void DynBeforeStorageReset(Relation storage);

/* Ends time travel to before this transaction's commit: for a rewritten table. */
extern void DynDiscardHistory(Relation storage);

#endif /* DYN_COMMIT_H */
