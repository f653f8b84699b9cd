/*
 * reservation.h
 *	  Blocks that a running job has taken but that no manifest lists yet.
 */
#ifndef DYN_RESERVATION_H
#define DYN_RESERVATION_H

#include "utils/rel.h"

#include "src/runtime/bytes.h"
#include "src/storage/space.h"

extern void DynReservationInit(void);

/* The caller holds the relation's manifest lock for these two. */
extern void DynAddReservation(Relation rel, DynExtent extent);
extern void DynListReservations(Relation rel, DynBuffer *extents);

/* Gives up all that this backend has reserved. It runs one job at a time. */
extern void DynReleaseReservations(void);

#endif /* DYN_RESERVATION_H */
