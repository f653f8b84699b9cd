/*
 * schedule.c
 *	  Which mounts need a worker.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/tablet/load.h"
#include "src/tablet/throttle.h"
#include "src/worker/schedule.h"

/*
 * When memory is tight, the cell's mounts with at least this much are flushed. A cell
 * within its share is measured against all others, and so is left alone for longer.
 */
static size_t
pressure_threshold(int cell)
{
	bool is_over_share = DynCellIsOverShare(cell);
	size_t largest = 0;

	if (!DynMemoryIsTight())
		return SIZE_MAX;

	for (int i = 0; i < DynMountCount(); i++)
	{
		DynMount *mount = DynMountAt(i);

		LWLockAcquire(&mount->lock, LW_SHARED);
		if (mount->retry_after <= GetCurrentTimestamp() &&
			(!is_over_share || mount->flush_cell == cell))
			largest = Max(largest, DynMountMemory(mount));
		LWLockRelease(&mount->lock);
	}
	return largest / 2;
}

/* The mount is locked. */
static bool
needs_flush(const DynMount *mount, TimestampTz now, size_t threshold)
{
	/* Without a known tail, it may be left over from before a promotion. */
	if (!mount->is_current)
		return mount->tail_is_known
				   ? mount->tail > mount->flushed
				   : mount->nstores > 0 && DynMountMemory(mount) >= threshold;
	if (mount->nstores == 0)
		return false;
	return mount->stores[0]->sealed || DynMountMemory(mount) >= threshold ||
		   now - mount->stores[0]->created >= mount->flush_period;
}

static bool
needs_compaction(DynMount *mount, int cell, TimestampTz now)
{
	return (DynCellsToCompact(mount, now) & DynCellBit(cell)) != 0;
}

bool
DynFindTask(DynLane lane, int *position, DynTask *task)
{
	size_t threshold = lane.kind == DYN_JOB_FLUSH ? pressure_threshold(lane.cell) : 0;
	TimestampTz now = GetCurrentTimestamp();
	int count = DynMountCount();

	for (int tried = 0; tried < count; tried++)
	{
		DynMount *mount = DynMountAt(*position % count);
		bool is_due;

		*position = *position % count + 1;
		if ((lane.kind == DYN_JOB_FLUSH && mount->flush_cell != lane.cell) ||
			mount->retry_after > now)
			continue;

		LWLockAcquire(&mount->lock, LW_SHARED);
		*task = (DynTask){
			{mount, mount->incarnation}, mount->database, mount->relid, mount->file};
		is_due = lane.kind == DYN_JOB_FLUSH ? needs_flush(mount, now, threshold)
											: needs_compaction(mount, lane.cell, now);
		LWLockRelease(&mount->lock);
		if (is_due && OidIsValid(task->database))
			return true;
	}
	return false;
}

void
DynPostponeTask(const DynTask *task, int milliseconds)
{
	if (DynMountRefIsValid(task->ref))
		task->ref.mount->retry_after =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), (int64) milliseconds);
}
