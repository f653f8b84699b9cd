/*
 * commits.c
 *	  Finds when a key was written.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/tablet/commits.h"

typedef struct CommitVisitor
{
	DynVisitor visitor;
	const DynView *view;
	DynTimestamp first;
	DynTimestamp last;
} CommitVisitor;

static void
reset(DynVisitor *visitor)
{
	CommitVisitor *self = (CommitVisitor *) visitor;

	self->first = self->last = DYN_NO_TIMESTAMP;
}

static bool
wants_chunk(DynVisitor *visitor, const DynChunk *chunk)
{
	return !DynViewSkipsChunk(((CommitVisitor *) visitor)->view, chunk);
}

static bool
visit(DynVisitor *visitor, const DynCandidate *candidate)
{
	CommitVisitor *self = (CommitVisitor *) visitor;
	DynTimestamp timestamp = candidate->version.timestamp;

	if (!DynViewSees(self->view, candidate))
		return candidate->author != DYN_AUTHOR_COMMITTED || timestamp > self->view->since;

	if (self->first == DYN_NO_TIMESTAMP || timestamp < self->first)
		self->first = timestamp;
	self->last = Max(self->last, timestamp);
	return true;
}

DynTimestamp
DynSearchFirstCommit(DynSearch *search, const DynView *view, DynSlice key, bool *is_last)
{
	CommitVisitor self = {.visitor = {.reset = reset,
									  .wants_chunk = wants_chunk,
									  .visit = visit,
									  .reach = DynReachOfView(view)},
						  .view = view};

	DynSearchKey(search, key, DynHashKey(key), &self.visitor);
	DynViewCheckRetention(view, &search->tablet->storage);
	*is_last = self.first == self.last;
	return self.first;
}
