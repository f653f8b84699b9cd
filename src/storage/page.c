/*
 * page.c
 *	  Standard pages that name their owner.
 *
 * Everything is logged as full-page images or generic records, which a server
 * replays without this library.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/parallel.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/smgr.h"

#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/shmem.h"
#include "src/storage/page.h"

#if PG_VERSION_NUM >= 190000
#error "check that DynAppendToPage still writes what generic_redo reads"
#endif

#define EXTENSION_LOCKS 64
#define EXTENSION_STEP 64

/* Lightweight, because the journal grows while its own lightweight lock is held. */
static LWLockPadded *extension_locks;

static Size
extension_size(void)
{
	return 1;
}

static void
extension_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	extension_locks = locks;
}

void
DynPageInit(void)
{
	static const DynShmemArea area = {"DyntableExtend", extension_size, EXTENSION_LOCKS,
									  extension_attach};

	DynRegisterShmem(&area);
}

static void
append_zeroes(Relation rel, BlockNumber first, BlockNumber count)
{
#if PG_VERSION_NUM >= 160000
	smgrzeroextend(RelationGetSmgr(rel), MAIN_FORKNUM, first, (int) count, false);
#else
	static PGAlignedBlock zeroes;

	for (BlockNumber i = 0; i < count; i++)
		smgrextend(RelationGetSmgr(rel), MAIN_FORKNUM, first + i, zeroes.data, false);
#endif
}

static BlockNumber
count_blocks(Relation rel)
{
	return smgrnblocks(RelationGetSmgr(rel), MAIN_FORKNUM);
}

/*
 * The size that smgr last saw spares a system call. A file shrinks only under an
 * exclusive lock, and with an invalidation that forgets that size. Replay on a standby
 * does both too.
 */
bool
DynHasBlocks(Relation rel, uint64 nblocks)
{
	BlockNumber seen = RelationGetSmgr(rel)->smgr_cached_nblocks[MAIN_FORKNUM];

	return (seen != InvalidBlockNumber && seen >= nblocks) ||
		   count_blocks(rel) >= nblocks;
}

void
DynEnsureBlocks(Relation rel, BlockNumber nblocks)
{
	LWLock *lock = &extension_locks[DynRelFileNumber(rel) % EXTENSION_LOCKS].lock;

	while (!DynHasBlocks(rel, nblocks))
	{
		BlockNumber present;

		LWLockAcquire(lock, LW_EXCLUSIVE);
		present = count_blocks(rel);
		if (present < nblocks)
		{
			DynFaultPoint("file_before_growth");
			append_zeroes(rel, present, Min(nblocks - present, EXTENSION_STEP));
		}
		LWLockRelease(lock);
		CHECK_FOR_INTERRUPTS();
	}
}

char *
DynGuessTableName(Relation rel)
{
	char *name = pstrdup(RelationGetRelationName(rel));
	char *suffix = strrchr(name, DYN_STORAGE_SUFFIX[0]);

	if (suffix != NULL && strcmp(suffix, DYN_STORAGE_SUFFIX) == 0)
		*suffix = '\0';
	return name;
}

void
DynClockDamaged(void)
{
	ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("relation \"dyntable.clock\" is damaged"),
					errhint("Make sure that the system's clock is right, then run "
							"dyntable.salvage('dyntable.clock') on the primary.")));
}

/* A failed read is still in progress, so the catalogs are out of reach here. */
static void
report_invalid_page(Relation rel, BlockNumber block, const DynPageLabel *label)
{
	char part[48] = "the metapage";

	if (label->kind == DYN_PAGE_CLOCK)
		DynClockDamaged();
	if (label->kind == DYN_PAGE_CHUNK || label->kind == DYN_PAGE_ANNEX)
		snprintf(part, sizeof(part), "chunk " UINT64_FORMAT, label->owner);
	else if (label->kind == DYN_PAGE_JOURNAL)
		strcpy(part, "the journal");
	else if (label->kind == DYN_PAGE_MANIFEST)
		strcpy(part, "the manifest");
	ereport(
		ERROR,
		(errcode(ERRCODE_DATA_CORRUPTED),
		 errmsg(
			 "%s of dynamic table \"%s\" is damaged in block %u: the page fails PostgreSQL's verification",
			 part, DynGuessTableName(rel), block),
		 errhint(DYN_DAMAGE_HINT)));
}

/* PostgreSQL's own complaint about a page names only a file. */
static Buffer
read_page(Relation rel, BlockNumber block, const DynPageLabel *label,
		  BufferAccessStrategy strategy)
{
	volatile Buffer buffer = InvalidBuffer;

	PG_TRY();
	{
		buffer = ReadBufferExtended(rel, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
	}
	PG_CATCH();
	{
		if (geterrcode() != ERRCODE_DATA_CORRUPTED)
			PG_RE_THROW();
		FlushErrorState();
		report_invalid_page(rel, block, label);
	}
	PG_END_TRY();
	return buffer;
}

void
DynReadRawPage(Relation rel, BlockNumber block, DynRawPage *raw)
{
	PGIOAlignedBlock page = {0};

	if (block < count_blocks(rel))
		smgrread(RelationGetSmgr(rel), MAIN_FORKNUM, block, page.data);
	raw->is_valid = DynPageIsVerified(page.data, block);
	memcpy(&raw->label, PageGetContents(page.data), sizeof(raw->label));
	memcpy(raw->payload, page.data + DYN_PAGE_PAYLOAD_START, DYN_PAGE_CAPACITY);
}

Buffer
DynLockPage(Relation rel, BlockNumber block, const DynPageLabel *label, int lock_mode,
			BufferAccessStrategy strategy, DynSlice *payload)
{
	Buffer buffer = read_page(rel, block, label, strategy);
	Page page = BufferGetPage(buffer);
	size_t end;

	DynPrefetch(page, DYN_PAGE_PAYLOAD_START);
	LockBuffer(buffer, lock_mode);
	end = ((PageHeader) page)->pd_lower;
	if (end < DYN_PAGE_PAYLOAD_START || end > BLCKSZ ||
		memcmp(PageGetContents(page), label, sizeof(*label)) != 0)
	{
		UnlockReleaseBuffer(buffer);
		return InvalidBuffer;
	}
	*payload = DynMakeSlice(page + DYN_PAGE_PAYLOAD_START, end - DYN_PAGE_PAYLOAD_START);
	return buffer;
}

static void
set_payload(Page page, size_t offset, DynSlice bytes)
{
	Assert(offset + bytes.size <= DYN_PAGE_CAPACITY);
	memcpy(page + DYN_PAGE_PAYLOAD_START + offset, bytes.data, bytes.size);
	((PageHeader) page)->pd_lower = DYN_PAGE_PAYLOAD_START + offset + bytes.size;
}

static void
fill_locked_page(Relation rel, Buffer buffer, const DynPageLabel *label, DynSlice payload)
{
	Page page = BufferGetPage(buffer);

	START_CRIT_SECTION();
	PageInit(page, BLCKSZ, 0);
	memcpy(PageGetContents(page), label, sizeof(*label));
	set_payload(page, 0, payload);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
}

void
DynWritePage(Relation rel, BlockNumber block, const DynPageLabel *label, DynSlice payload,
			 BufferAccessStrategy strategy)
{
	Buffer buffer =
		ReadBufferExtended(rel, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, strategy);

	fill_locked_page(rel, buffer, label, payload);
	UnlockReleaseBuffer(buffer);
}

void
DynChangePage(Relation rel, Buffer buffer, DynSlice payload)
{
	GenericXLogState *state = GenericXLogStart(rel);

	set_payload(GenericXLogRegisterBuffer(state, buffer, 0), 0, payload);
	(void) GenericXLogFinish(state);
}

/*
 * GenericXLogFinish would copy the page twice and compare it byte by byte, at each
 * commit. A generic record's data is pieces of the page, each after its offset and
 * length.
 */
void
DynAppendToPage(Relation rel, Buffer buffer, DynSlice bytes)
{
	Page page = BufferGetPage(buffer);
	PageHeader header = (PageHeader) page;
	OffsetNumber added[] = {header->pd_lower, (OffsetNumber) bytes.size};
	OffsetNumber lower[] = {offsetof(PageHeaderData, pd_lower), sizeof(LocationIndex),
							(LocationIndex) (header->pd_lower + bytes.size)};

	START_CRIT_SECTION();
	set_payload(page, header->pd_lower - DYN_PAGE_PAYLOAD_START, bytes);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
	{
		XLogRecPtr lsn;

		XLogBeginInsert();
		XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
		XLogRegisterBufData(0, (char *) lower, sizeof(lower));
		XLogRegisterBufData(0, (char *) added, sizeof(added));
		XLogRegisterBufData(0, page + added[0], (int) bytes.size);
		lsn = XLogInsert(RM_GENERIC_ID, 0);
		PageSetLSN(page, lsn);
	}
	END_CRIT_SECTION();
}

bool
DynEnsureFirstPage(Relation rel, const DynPageLabel *label,
				   void (*fill)(DynBuffer *payload))
{
	bool writable = !RecoveryInProgress() && !IsParallelWorker();
	bool is_new;
	Buffer buffer;

	if (writable)
		DynEnsureBlocks(rel, 1);
	else if (count_blocks(rel) == 0)
		return false;

	buffer = read_page(rel, 0, label, NULL);
	LockBuffer(buffer, writable ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE);

	/* Zeroes in front of other blocks are damage, not a new relation. */
	is_new = PageIsNew(BufferGetPage(buffer)) && count_blocks(rel) == 1;
	if (is_new && writable)
	{
		DynBuffer payload;

		DynBufferInit(&payload);
		fill(&payload);
		fill_locked_page(rel, buffer, label, DynBufferSlice(&payload));
		DynBufferFree(&payload);

		/* Else a crash could leave zeroes here, in front of blocks added later. */
		XLogFlush(PageGetLSN(BufferGetPage(buffer)));
	}
	UnlockReleaseBuffer(buffer);
	return writable || !is_new;
}
