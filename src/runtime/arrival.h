/*
 * arrival.h
 *	  Wakes those who wait for rows of an ordered table.
 */
#ifndef DYN_ARRIVAL_H
#define DYN_ARRIVAL_H

extern void DynArrivalInit(void);

extern void DynAnnounceArrival(Oid storage);

/* Take a ticket, look for rows, and wait if there are none. The wait may end early. */
extern uint32 DynArrivalTicket(Oid storage);
extern void DynAwaitArrival(Oid storage, uint32 ticket, long milliseconds);

#endif /* DYN_ARRIVAL_H */
