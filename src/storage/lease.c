/*
 * lease.c
 *	  Timestamps that keep increasing across restarts, clock steps and failover.
 *
 * Block 0 of each database's dyntable.clock holds a lease: a bound on every
 * timestamp used in the database. A server that finds the lease of another
 * start moves its clock past it. The page also tells standbys the closed
 * timestamp.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/own_relation.h"
#include "src/runtime/wait.h"
#include "src/storage/lease.h"
#include "src/storage/open_lease.h"
#include "src/storage/page.h"

/* Its fields, which a checksum follows. */
#define LEASE_SIZE 24

#define LEASE_MS 250
#define LEASE_LENGTH ((DynTimestamp) LEASE_MS * 1000 << DYN_TIMESTAMP_COUNTER_BITS)

/* How long a standby waits for a timestamp that the primary may have handed out. */
#define REPLAY_PATIENCE_MS 2000
#define REPLAY_POLL_MS 5

typedef struct Lease
{
	uint64 boot_id;
	DynTimestamp end;
	DynTimestamp closed;
} Lease;

static const DynPageLabel clock_label = {.kind = DYN_PAGE_CLOCK};

/* The lease as this backend last saw it, and the WAL that makes it durable. */
static DynTimestamp known_end = DYN_NO_TIMESTAMP;
static XLogRecPtr known_lsn = InvalidXLogRecPtr;

/* A wrong bit here would age every row of the database, or put new writes under old. */
static pg_crc32c
checksum_lease(const uint8 *fields)
{
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, fields, LEASE_SIZE);
	FIN_CRC32C(checksum);
	return checksum;
}

static void
encode_lease(const Lease *lease, DynBuffer *payload)
{
	DynPutFixed(payload, lease->boot_id, 8);
	DynPutFixed(payload, lease->end, 8);
	DynPutFixed(payload, lease->closed, 8);
	DynPutFixed(payload, checksum_lease(payload->data), 4);
}

static void
fill_first_lease(DynBuffer *payload)
{
	Lease lease = {0};

	encode_lease(&lease, payload);
}

static Relation
open_clock(void)
{
	return relation_open(DynRequireOwnRelation(DYN_CLOCK_NAME), AccessShareLock);
}

/* Returns InvalidBuffer, and an empty lease, if there is none and we may not write. */
static Buffer
lock_lease(Relation rel, int lock_mode, Lease *lease)
{
	DynSlice payload = {0};
	DynByteReader reader;
	uint64 checksum;
	Buffer buffer;

	memset(lease, 0, sizeof(*lease));
	if (!DynEnsureFirstPage(rel, &clock_label, fill_first_lease))
		return InvalidBuffer;

	buffer = DynLockPage(rel, 0, &clock_label, lock_mode, NULL, &payload);
	reader = DynMakeByteReader(payload);
	lease->boot_id = DynGetFixed(&reader, 8);
	lease->end = DynGetFixed(&reader, 8);
	lease->closed = DynGetFixed(&reader, 8);
	checksum = DynGetFixed(&reader, 4);
	if (reader.failed || checksum != checksum_lease(payload.data))
		DynClockDamaged();
	return buffer;
}

static Lease
read_lease(void)
{
	Relation rel = open_clock();
	Lease lease;
	Buffer buffer = lock_lease(rel, BUFFER_LOCK_SHARE, &lease);

	if (BufferIsValid(buffer))
		UnlockReleaseBuffer(buffer);
	relation_close(rel, AccessShareLock);
	return lease;
}

/* Logs the lease as ours, with what is closed at "now". */
static void
write_lease(Relation rel, Buffer buffer, Lease *lease, DynTimestamp now)
{
	DynBuffer payload;

	lease->boot_id = DynClockBootId();
	lease->closed = Max(lease->closed, DynClockClosed(now));

	DynBufferInit(&payload);
	encode_lease(lease, &payload);
	DynChangePage(rel, buffer, DynBufferSlice(&payload));
	DynBufferFree(&payload);

	if (lease->closed < lease->end)
		DynNoteOpenLease(MyDatabaseId);
}

/* Makes the lease cover a new timestamp, which it returns. */
static DynTimestamp
renew_lease(bool always_log)
{
	Relation rel = open_clock();
	Lease lease;
	Buffer buffer = lock_lease(rel, BUFFER_LOCK_EXCLUSIVE, &lease);
	bool is_ours = lease.boot_id == DynClockBootId();
	DynTimestamp now = DynClockTick(is_ours ? DYN_NO_TIMESTAMP : lease.end);

	if (always_log || now > lease.end)
	{
		if (now > lease.end)
			lease.end = now + LEASE_LENGTH;
		write_lease(rel, buffer, &lease, now);
	}
	known_end = lease.end;
	known_lsn = PageGetLSN(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);
	relation_close(rel, AccessShareLock);
	return now;
}

/* In milliseconds; 0 if it is over, or if the wall clock has been set back from it. */
static long
time_left(const Lease *lease)
{
	long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
												DynTimestampToTime(lease->end));

	return left <= LEASE_MS ? left : 0;
}

/* Comes before a backend's first timestamp. */
static void
join_clock(void)
{
	Lease lease;

	if (known_end != DYN_NO_TIMESTAMP)
		return;

	/* After a quick restart, sit the old lease out rather than run ahead of the wall. */
	lease = read_lease();
	while (lease.boot_id != DynClockBootId())
	{
		long left = time_left(&lease);

		if (left == 0)
			break;
		DynSleep(left, DYN_WAIT_CLOCK);
	}
	(void) renew_lease(false);
}

static DynTimestamp
covered(DynTimestamp timestamp)
{
	if (timestamp > known_end)
		(void) renew_lease(false);
	return timestamp;
}

DynTimestamp
DynNewTimestamp(void)
{
	join_clock();
	return covered(DynClockTick(DYN_NO_TIMESTAMP));
}

DynTimestamp
DynBeginCommitTimestamp(void)
{
	join_clock();
	return covered(DynClockBeginCommit());
}

/* A parallel worker takes no lease. Its leader has one for the timestamps of its plan. */
static DynTimestamp
present_timestamp(void)
{
	Lease lease;

	if (!IsParallelWorker())
		return DynNewTimestamp();
	lease = read_lease();
	return DynClockTick(lease.boot_id == DynClockBootId() ? DYN_NO_TIMESTAMP : lease.end);
}

DynTimestamp
DynClosedTimestamp(void)
{
	return RecoveryInProgress() ? read_lease().closed
								: DynClockClosed(present_timestamp());
}

DynTimestamp
DynPublishTimestamp(void)
{
	DynTimestamp timestamp;

	join_clock();
	timestamp = renew_lease(true);
	XLogFlush(known_lsn);

	/* As in nextval(): only a transaction with an id waits for synchronous standbys. */
	if (SyncRepRequested() && SyncRepStandbyNames[0] != '\0')
		(void) GetTopTransactionId();
	return timestamp;
}

void
DynCheckLease(void)
{
	(void) read_lease();
}

/* The new lease ends after any that a backend remembers. */
void
DynReplaceLease(void)
{
	Relation rel = open_clock();
	DynBuffer payload;

	DynBufferInit(&payload);
	fill_first_lease(&payload);
	DynWritePage(rel, 0, &clock_label, DynBufferSlice(&payload), NULL);
	relation_close(rel, AccessShareLock);
	(void) DynPublishTimestamp();
}

void
DynCloseLease(void)
{
	Oid relid = DynFindOwnRelation(DYN_CLOCK_NAME);
	Relation rel;
	Lease lease;
	Buffer buffer;
	XLogRecPtr lsn;

	if (OidIsValid(relid) && !ConditionalLockRelationOid(relid, AccessShareLock))
	{
		DynNoteOpenLease(MyDatabaseId);
		return;
	}

	/* The extension may have been dropped. */
	rel = try_relation_open(relid, NoLock);
	if (rel == NULL)
		return;

	/*
	 * With nothing of the lease left, the next timestamp opens another. Closing one that
	 * was renewed while we started would put the clock ahead of the wall.
	 */
	buffer = lock_lease(rel, BUFFER_LOCK_EXCLUSIVE, &lease);
	if (time_left(&lease) > 0)
		DynNoteOpenLease(MyDatabaseId);
	else
	{
		lease.end = DynClockTick(lease.end);
		write_lease(rel, buffer, &lease, lease.end);
	}
	lsn = PageGetLSN(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);
	relation_close(rel, AccessShareLock);
	XLogFlush(lsn);
}

DynTimestamp
DynReadableTimestamp(void)
{
	return RecoveryInProgress() ? read_lease().closed : present_timestamp();
}

/* A standby goes by its own clock too, because an idle primary tells it nothing. */
DynTimestamp
DynExpiryTime(DynTimestamp floor)
{
	DynTimestamp fixed = DynClockExpiryTime();
	DynTimestamp readable;

	if (fixed != DYN_MAX_TIMESTAMP)
		return fixed;
	readable = DynReadableTimestamp();
	return DynClockFixExpiryTime(Max(floor, readable));
}

/* Gives replay a moment to reach a timestamp that is not plainly in the future. */
static void
await_replay(DynTimestamp timestamp)
{
	for (int waited = 0; waited < REPLAY_PATIENCE_MS && RecoveryInProgress();
		 waited += REPLAY_POLL_MS)
	{
		Lease lease = read_lease();

		if (timestamp <= lease.closed ||
			(timestamp > lease.end + LEASE_LENGTH &&
			 DynTimestampToTime(timestamp) >
				 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), REPLAY_PATIENCE_MS)))
			return;
		DynSleep(REPLAY_POLL_MS, DYN_WAIT_CLOCK);
	}
}

bool
DynTryAwaitTimestamp(DynTimestamp timestamp)
{
	/* A closed timestamp stays closed, so repeated reads at one cost nothing. */
	static DynTimestamp known_closed = DYN_NO_TIMESTAMP;

	if (timestamp <= known_closed)
		return true;

	await_replay(timestamp);
	if (timestamp > DynReadableTimestamp())
		return false;

	if (!RecoveryInProgress())
	{
		XLogFlush(known_lsn);
		while (DynClockClosed(timestamp) < timestamp)
			DynSleep(1, DYN_WAIT_COMMIT);
	}
	known_closed = timestamp;
	return true;
}
