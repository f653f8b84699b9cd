/*
 * open_lease.h
 *	  The databases whose standbys cannot yet read at every timestamp in use.
 */
#ifndef DYN_OPEN_LEASE_H
#define DYN_OPEN_LEASE_H

extern void DynOpenLeaseInit(void);

/* Lists a database, or starts its quiet time again. */
extern void DynNoteOpenLease(Oid database);
extern void DynForgetOpenLease(Oid database);

/*
 * Unlists and returns a database that has gone quiet, or InvalidOid. Lowers
 * *nap_ms to when it is worth asking again.
 */
extern Oid DynTakeOpenLease(long *nap_ms);

#endif /* DYN_OPEN_LEASE_H */
