/*
 * log.h
 *	  The balancer's latest actions, in shared memory.
 *
 * No rollback undoes an action, so no table could hold its record.
 */
#ifndef DYN_BALANCER_LOG_H
#define DYN_BALANCER_LOG_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "src/balancer/model.h"

typedef struct DynBalancerEntry
{
	TimestampTz time;
	Oid database;
	Oid table_id;
	NameData group;
	DynTabletAction action; /* without its pivots */
} DynBalancerEntry;

extern void DynBalancerLogInit(void);
extern void DynRecordAction(const DynBalancerEntry *entry);

/* Copies of this database's entries, oldest first. */
extern List *DynReadBalancerLog(void);

extern const char *DynActionName(const DynTabletAction *action);
extern char *DynActionReason(const DynTabletAction *action);

#endif /* DYN_BALANCER_LOG_H */
