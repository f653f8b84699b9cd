/*
 * xid.c
 *	  64-bit transaction ids and what became of them.
 */
#include "postgres.h"

#include "access/transam.h"
#include "storage/procarray.h"
#include "utils/rel.h"

#include "src/runtime/xid.h"

DynXid
DynWidenXid(TransactionId xid)
{
	FullTransactionId next = ReadNextFullTransactionId();

	return U64FromFullTransactionId(next) +
		   (int32) (xid - XidFromFullTransactionId(next));
}

/* The commit log is marked before a transaction stops running, so ask it last. */
DynFate
DynXidFate(DynXid xid)
{
	if (TransactionIdIsInProgress((TransactionId) xid))
		return DYN_FATE_RUNNING;
	return TransactionIdDidCommit((TransactionId) xid) ? DYN_FATE_COMMITTED
													   : DYN_FATE_ABORTED;
}

DynXid
DynXidHorizon(Relation rel)
{
	DynXid horizon;

	if (rel->rd_index == NULL)
		return DynWidenXid(GetOldestNonRemovableTransactionId(rel));

	/* Core answers only for a table. The lock on its index keeps it from going. */
	rel = RelationIdGetRelation(rel->rd_index->indrelid);
	horizon = DynWidenXid(GetOldestNonRemovableTransactionId(rel));
	RelationClose(rel);
	return horizon;
}
