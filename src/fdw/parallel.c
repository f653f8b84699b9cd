/*
 * parallel.c
 *	  What the processes of a parallel query share about a scan.
 *
 * PostgreSQL gives workers the leader's snapshot, and the clock gives them its expiry
 * time. But what a snapshot's name or a chunk-only read stands for may change at any
 * moment, so the leader chooses the timestamp, and its pin keeps the history.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "optimizer/paths.h"
#include "storage/spin.h"

#include "src/fdw/attachment.h"
#include "src/fdw/history_plan.h"
#include "src/fdw/parallel.h"
#include "src/fdw/scan_cost.h"

/* More pieces even out the participants' work, and each costs a search of every store. */
#define PIECES_PER_PARTICIPANT 8

/* How many a table of min_parallel_table_scan_size may have. */
#define PIECES_OF_SMALL_TABLE 64

typedef struct Counters
{
	DynScanCounters table;
	DynIndexCounters indexes;
} Counters;

/* In the query's shared memory. A partial scan's pieces follow. */
typedef struct Shared
{
	DynTimestamp timestamp;
	int max_pieces; /* 0 if each participant reads everything */
	slock_t mutex;
	Counters workers;
} Shared;

struct DynParallelScan
{
	ForeignScanState *node;
	const DynParallelLeader *leader;
	const DynScanCounters *counters;
	const DynIndexCounters *index_counters;

	Plan *plan;		   /* the node's own */
	ForeignScan aware; /* stands in for it while the query runs */

	Shared *shared; /* NULL unless the leader has filled it in */
	int max_pieces;
	Counters workers;
};

/* A subplan may run under several Gather nodes, so a scan may have several of these. */
typedef struct Tenancy
{
	DynParallelScan *scan;
	Shared *shared;
	dsm_segment *segment; /* NULL once it is detached */
	MemoryContextCallback on_free;
} Tenancy;

/* The leader cannot choose a point in time that each outer row gives anew. */
static bool
is_parallel_safe_scan(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return DynAsOfArgument(rte) == NULL || bms_is_empty(rel->lateral_relids);
}

DynParallelScan *
DynParallelBegin(ForeignScanState *node, const DynParallelLeader *leader,
				 const DynScanCounters *counters, const DynIndexCounters *index_counters)
{
	EState *estate = node->ss.ps.state;
	Plan *plan = node->ss.ps.plan;
	DynParallelScan *scan;

	if (!plan->parallel_safe ||
		!(estate->es_plannedstmt->parallelModeNeeded || IsParallelWorker()))
		return NULL;

	scan = DynAttach(estate, &node->fdw_state, sizeof(DynParallelScan));
	*scan = (DynParallelScan){.node = node,
							  .leader = leader,
							  .counters = counters,
							  .index_counters = index_counters,
							  .plan = plan,
							  .aware = *(ForeignScan *) plan};

	/*
	 * Only a parallel-aware node is offered shared memory, and one that each worker runs
	 * whole needs some too. The plan may be a cached one, so a copy is marked.
	 */
	scan->aware.scan.plan.parallel_aware = true;
	node->ss.ps.plan = &scan->aware.scan.plan;
	return scan;
}

static DynParallelScan *
scan_of(const ForeignScanState *node)
{
	return DynFindAttachment(&node->fdw_state);
}

static DynPieces *
pieces_in(Shared *shared)
{
	return (DynPieces *) ((char *) shared + MAXALIGN(sizeof(Shared)));
}

bool
DynParallelTimestamp(const DynParallelScan *scan, DynTimestamp *timestamp)
{
	if (scan == NULL || scan->shared == NULL)
		return false;
	*timestamp = scan->shared->timestamp;
	return true;
}

DynPieces *
DynParallelPieces(const DynParallelScan *scan)
{
	return scan != NULL && scan->shared != NULL && scan->shared->max_pieces > 0
			   ? pieces_in(scan->shared)
			   : NULL;
}

/* The structs hold nothing but counts. */
static void
add_counts(void *total, const void *part, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint64); i++)
		((uint64 *) total)[i] += ((const uint64 *) part)[i];
}

void
DynAddWorkersCounters(const DynParallelScan *scan, DynScanCounters *counters,
					  DynIndexCounters *index_counters)
{
	if (scan == NULL)
		return;
	add_counts(counters, &scan->workers.table, sizeof(DynScanCounters));
	add_counts(index_counters, &scan->workers.indexes, sizeof(DynIndexCounters));
}

/* Under a Parallel Append, most of the tables may be small. */
static int
count_pieces(const DynParallelScan *scan, int workers)
{
	DynTable *table = DynTableOpen(scan->node->ss.ss_currentRelation, AccessShareLock);
	DynSizeEstimate size;
	double pages;

	DynEstimateTableSize(table, &size);
	DynTableClose(table);
	pages = DynPagesOfWork(&size);
	if (pages >= min_parallel_table_scan_size)
		return PIECES_PER_PARTICIPANT * (workers + 1);
	return Min(PIECES_PER_PARTICIPANT * (workers + 1),
			   1 + (int) (PIECES_OF_SMALL_TABLE * pages / min_parallel_table_scan_size));
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *context)
{
	DynParallelScan *scan = scan_of(node);

	if (scan->plan->parallel_aware)
		scan->max_pieces = count_pieces(scan, context->nworkers);
	return MAXALIGN(sizeof(Shared)) + DynPiecesSize(scan->max_pieces);
}

static void
prepare_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	DynParallelScan *scan = scan_of(node);
	Shared *shared = memory;
	MemoryContext scratch;
	MemoryContext caller;

	/* Without a segment there will be no workers. */
	if (context->seg == NULL)
		return;

	scratch = AllocSetContextCreate(CurrentMemoryContext, "dyntable pieces",
									ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	scan->shared = NULL;
	shared->timestamp = scan->leader->settle_time(node);
	scan->shared = shared;
	if (shared->max_pieces > 0)
	{
		DynSlice *cuts = palloc(shared->max_pieces * sizeof(DynSlice));
		int ncuts = shared->max_pieces > 1
						? scan->leader->cut(node, shared->max_pieces, cuts)
						: 0;

		DynCutPieces(pieces_in(shared), DynPiecesSize(shared->max_pieces), cuts, ncuts);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* Not when the node is shut down: under a LIMIT, the workers are still running then. */
static void
collect_counters(dsm_segment *segment, Datum arg)
{
	Tenancy *tenancy = (Tenancy *) DatumGetPointer(arg);
	DynParallelScan *scan = tenancy->scan;

	add_counts(&scan->workers, &tenancy->shared->workers, sizeof(Counters));
	tenancy->segment = NULL;
	if (scan->shared == tenancy->shared)
		scan->shared = NULL;
}

/* After an error, the query's memory may go before its segment. */
static void
forget_tenancy(void *arg)
{
	Tenancy *tenancy = arg;

	if (tenancy->segment != NULL)
		cancel_on_dsm_detach(tenancy->segment, collect_counters,
							 PointerGetDatum(tenancy));
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	MemoryContext query = node->ss.ps.state->es_query_cxt;
	DynParallelScan *scan = scan_of(node);
	Shared *shared = memory;
	Tenancy *tenancy;

	if (context->seg == NULL)
		return;
	*shared = (Shared){.max_pieces = scan->max_pieces};
	SpinLockInit(&shared->mutex);

	tenancy = MemoryContextAlloc(query, sizeof(Tenancy));
	*tenancy =
		(Tenancy){scan, shared, context->seg, {.func = forget_tenancy, .arg = tenancy}};
	on_dsm_detach(context->seg, collect_counters, PointerGetDatum(tenancy));
	MemoryContextRegisterResetCallback(query, &tenancy->on_free);
	prepare_shared(node, context, memory);
}

static void
attach_worker(ForeignScanState *node, shm_toc *toc, void *memory)
{
	scan_of(node)->shared = memory;
}

static void
shut_down(ForeignScanState *node)
{
	DynParallelScan *scan = scan_of(node);
	Counters own;

	if (scan == NULL)
		return;
	node->ss.ps.plan = scan->plan;
	if (!IsParallelWorker() || scan->shared == NULL)
		return;

	own = (Counters){*scan->counters, *scan->index_counters};
	SpinLockAcquire(&scan->shared->mutex);
	add_counts(&scan->shared->workers, &own, sizeof(Counters));
	SpinLockRelease(&scan->shared->mutex);

	/* A subplan is shut down once for each reference to it. */
	scan->shared = NULL;
}

void
DynSetParallelRoutines(FdwRoutine *routine)
{
	routine->IsForeignScanParallelSafe = is_parallel_safe_scan;
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = prepare_shared;
	routine->InitializeWorkerForeignScan = attach_worker;
	routine->ShutdownForeignScan = shut_down;
}
