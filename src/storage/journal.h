/*
 * journal.h
 *	  An append-only sequence of records in the pages of a storage relation.
 */
#ifndef DYN_JOURNAL_H
#define DYN_JOURNAL_H

#include "src/storage/storage.h"

typedef struct DynJournalReader
{
	DynStorage *storage;
	DynPosition start;	  /* of the record last returned */
	DynPosition complete; /* where to go on later: no finished record is skipped */
	DynPosition end;	  /* how far bytes have been read; in the end, the tail */
	DynBuffer record;

	/* The caller may set this: look for records in all pages past the end, not one. */
	bool is_thorough;
} DynJournalReader;

/*
 * Appends a record at *tail, which follows each page written, also if an error
 * ends the call. The caller shuts out other appenders.
 */
extern void DynJournalAppend(DynStorage *storage, DynPosition *tail, DynSlice record);

extern void DynJournalReaderInit(DynJournalReader *reader, DynStorage *storage,
								 DynPosition position);

/*
 * Reads the next finished record of the loaded manifest's journal. False at the
 * end, and also where a newer manifest has freed the pages.
 */
extern bool DynJournalNext(DynJournalReader *reader);

/* As DynJournalNext, but passes over whatever is damaged. It reads raw pages. */
extern bool DynJournalScavenge(DynJournalReader *reader);

/*
 * In an edit: marks the records before "position" as flushed, and frees their
 * extents. If that is all of them and appenders are shut out, pass "is_tail" to
 * free the last extent too; the journal then goes on at manifest->flushed.
 */
extern void DynJournalRelease(DynManifest *manifest, DynPosition position, bool is_tail);

/* Raises XX001 for the record at this position. */
extern void DynJournalDamaged(const DynStorage *storage, DynPosition position);

#endif /* DYN_JOURNAL_H */
