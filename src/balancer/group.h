/*
 * group.h
 *	  Balancer groups: the rows of dyntable.balancer_groups, with their formulas parsed.
 */
#ifndef DYN_GROUP_H
#define DYN_GROUP_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "src/balancer/formula.h"
#include "src/tablet/shard.h"

typedef struct DynGroup
{
	const char *name;
	const DynFormula *metric;
	const DynFormula *schedule; /* NULL for always */
	int max_actions;
} DynGroup;

/* The table of groups, and one of its rows. Raises an error for a bad formula. */
extern Oid DynGroupCatalog(void);
extern DynGroup *DynParseGroup(Relation catalog, HeapTuple tuple);

/* This database's groups, with the default one first. */
extern List *DynReadGroups(void);
extern const DynGroup *DynFindGroup(const List *groups, const char *name); /* or NULL */

/* A warning: a restore makes tables before their groups. */
extern void DynReportMissingGroup(const char *name, const char *table_name);

/* The metric of a shard; never negative. */
extern double DynGroupLoad(const DynGroup *group, const DynShardStatus *shard);

/* Does the metric depend on reads or writes, so that a split would share it out? */
extern bool DynGroupFollowsTraffic(const DynGroup *group);

/* Is the metric the default one, by which all of a cell's tablets count? */
extern bool DynGroupSharesCells(const DynGroup *group);

/* The first time from "now" on that the schedule allows, or DT_NOEND. */
extern TimestampTz DynGroupNextOpening(const DynGroup *group, TimestampTz now);

#endif /* DYN_GROUP_H */
