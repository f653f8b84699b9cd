/*
 * attachment.c
 *	  Hangs our state on executor structs that have no field for it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/ilist.h"

#include "src/fdw/attachment.h"

typedef struct Attachment
{
	dlist_node link;
	MemoryContextCallback on_free;
	const void *owner;
	void *data;
} Attachment;

/* Newest first, so that the query now running is found at once. */
static dlist_head attachments = DLIST_STATIC_INIT(attachments);

static void
detach(void *arg)
{
	dlist_delete(&((Attachment *) arg)->link);
}

void *
DynAttach(EState *estate, const void *owner, size_t size)
{
	Attachment *attachment = MemoryContextAlloc(estate->es_query_cxt, sizeof(Attachment));

	attachment->owner = owner;
	attachment->data = MemoryContextAllocZero(estate->es_query_cxt, size);
	attachment->on_free.func = detach;
	attachment->on_free.arg = attachment;
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &attachment->on_free);
	dlist_push_head(&attachments, &attachment->link);
	return attachment->data;
}

void *
DynFindAttachment(const void *owner)
{
	dlist_iter iter;

	dlist_foreach (iter, &attachments)
	{
		const Attachment *attachment = dlist_container(Attachment, link, iter.cur);

		if (attachment->owner == owner)
			return attachment->data;
	}
	return NULL;
}

EState *
DynMainEState(EState *estate)
{
	while (estate->es_epq_active != NULL)
		estate = estate->es_epq_active->parentestate;
	return estate;
}

void
DynAtQueryEnd(EState *estate, ExprContextCallbackFunction function, void *arg)
{
	/* Nothing rescans a context of our own, so only FreeExecutorState shuts it down. */
	RegisterExprContextCallback(CreateExprContext(estate), function,
								PointerGetDatum(arg));
}
