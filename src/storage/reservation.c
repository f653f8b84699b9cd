/*
 * reservation.c
 *	  Blocks that a running job has taken but that no manifest lists yet.
 *
 * They are known in shared memory alone, so a crash frees them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "src/runtime/compat.h"
#include "src/runtime/shmem.h"
#include "src/storage/reservation.h"

#define MAX_RESERVATIONS 32768

typedef struct Reservation
{
	int pid;
	Oid database;
	Oid file;
	DynExtent extent;
} Reservation;

typedef struct ReservationList
{
	int count;
	Reservation items[MAX_RESERVATIONS];
} ReservationList;

static ReservationList *list;
static LWLock *list_lock;
static bool has_reservations;

static Size
list_size(void)
{
	return sizeof(ReservationList);
}

static void
list_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	list = memory;
	list_lock = &locks->lock;
	if (is_new)
		list->count = 0;
}

void
DynReservationInit(void)
{
	static const DynShmemArea area = {"DyntableReservation", list_size, 1, list_attach};

	DynRegisterShmem(&area);
}

static bool
is_in_relation(const Reservation *item, Relation rel)
{
	return item->database == MyDatabaseId && item->file == DynRelFileNumber(rel);
}

void
DynAddReservation(Relation rel, DynExtent extent)
{
	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	has_reservations = true;
	for (int i = list->count - 1; i >= 0; i--)
	{
		Reservation *item = &list->items[i];

		if (item->pid == MyProcPid && is_in_relation(item, rel) &&
			item->extent.start + item->extent.count == extent.start)
		{
			item->extent.count += extent.count;
			LWLockRelease(list_lock);
			return;
		}
	}

	if (list->count == MAX_RESERVATIONS)
		ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY),
						errmsg("too many extents are being written to \"%s\"",
							   RelationGetRelationName(rel)),
						errhint("Raise the table's desired_chunk_size.")));
	list->items[list->count++] =
		(Reservation){MyProcPid, MyDatabaseId, DynRelFileNumber(rel), extent};
	LWLockRelease(list_lock);
}

void
DynListReservations(Relation rel, DynBuffer *extents)
{
	LWLockAcquire(list_lock, LW_SHARED);
	for (int i = 0; i < list->count; i++)
	{
		if (is_in_relation(&list->items[i], rel))
			DynPutBytes(extents, &list->items[i].extent, sizeof(DynExtent));
	}
	LWLockRelease(list_lock);
}

void
DynReleaseReservations(void)
{
	if (!has_reservations)
		return;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	for (int i = list->count - 1; i >= 0; i--)
	{
		if (list->items[i].pid == MyProcPid)
			list->items[i] = list->items[--list->count];
	}
	has_reservations = false;
	LWLockRelease(list_lock);
}
