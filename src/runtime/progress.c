/*
 * progress.c
 *	  What each process is writing into chunks, for dyntable.progress.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "src/runtime/compat.h"
#include "src/runtime/progress.h"
#include "src/runtime/shmem.h"

typedef struct ProgressEntry
{
	slock_t mutex;
	DynProgress progress;
} ProgressEntry;

static ProgressEntry *entries;
static DynProgress mine;

static Size
progress_size(void)
{
	return mul_size(MaxBackends, sizeof(ProgressEntry));
}

static void
progress_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	entries = memory;
	for (int i = 0; is_new && i < MaxBackends; i++)
	{
		SpinLockInit(&entries[i].mutex);
		entries[i].progress.pid = 0;
	}
}

void
DynProgressInit(void)
{
	static const DynShmemArea area = {"DyntableProgress", progress_size, 0,
									  progress_attach};

	DynRegisterShmem(&area);
}

static void
publish(void)
{
	ProgressEntry *entry = &entries[DynProcNumber(MyProc)];

	SpinLockAcquire(&entry->mutex);
	entry->progress = mine;
	SpinLockRelease(&entry->mutex);
}

void
DynProgressStart(Oid storage, DynChunkOrigin operation)
{
	if (mine.pid == 0 || mine.operation != operation)
		mine = (DynProgress){.pid = MyProcPid,
							 .database = MyDatabaseId,
							 .operation = operation,
							 .started = GetCurrentTimestamp()};
	mine.storage = storage;
	publish();
}

void
DynProgressAdd(uint64 versions, uint64 bytes)
{
	mine.versions += versions;
	mine.bytes += bytes;
	publish();
}

void
DynProgressEnd(void)
{
	if (mine.pid == 0)
		return;
	mine.pid = 0;
	publish();
}

bool
DynProgressRead(int proc_number, DynProgress *progress)
{
	ProgressEntry *entry = &entries[proc_number];

	SpinLockAcquire(&entry->mutex);
	*progress = entry->progress;
	SpinLockRelease(&entry->mutex);
	return progress->pid != 0;
}
