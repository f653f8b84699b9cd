/*
 * compat.h
 *	  Differences between PostgreSQL's major versions.
 */
#ifndef DYN_COMPAT_H
#define DYN_COMPAT_H

#if PG_VERSION_NUM < 160000
#define RelFileLocator RelFileNode
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#define TU_UpdateIndexes bool
#define DynRoleOwnsRelation(relid, role) pg_class_ownercheck(relid, role)
#else
#define DynRoleOwnsRelation(relid, role)                                                 \
	object_ownercheck(RelationRelationId, relid, role)
#endif
#define DynOwnsRelation(relid) DynRoleOwnsRelation(relid, GetUserId())

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#define DynCreateScanPath(root, rel, rows, startup, total, pathkeys, outer, private)     \
	create_foreignscan_path(root, rel, NULL, rows, 0, startup, total, pathkeys, outer,   \
							NULL, NIL, private)
#elif PG_VERSION_NUM >= 170000
#define DynCreateScanPath(root, rel, rows, startup, total, pathkeys, outer, private)     \
	create_foreignscan_path(root, rel, NULL, rows, startup, total, pathkeys, outer,      \
							NULL, NIL, private)
#else
#define DynCreateScanPath(root, rel, rows, startup, total, pathkeys, outer, private)     \
	create_foreignscan_path(root, rel, NULL, rows, startup, total, pathkeys, outer,      \
							NULL, private)
#endif

#if PG_VERSION_NUM >= 160000
#define DynExpressionPathKey(root, expr, opno, relids)                                   \
	build_expression_pathkey(root, expr, opno, relids, false)
#else
#define DynExpressionPathKey(root, expr, opno, relids)                                   \
	build_expression_pathkey(root, expr, NULL, opno, relids, false)
#endif

#if PG_VERSION_NUM >= 180000
#define DynIsNotNull(desc, attnum)                                                       \
	(TupleDescCompactAttr(desc, (attnum) -1)->attnullability == ATTNULLABLE_VALID)
#else
#define DynIsNotNull(desc, attnum) (TupleDescAttr(desc, (attnum) -1)->attnotnull)
#endif

#if PG_VERSION_NUM >= 170000
#define DynForgetNotNull(rel) ((rel)->notnullattnums = NULL)
#else
#define DynForgetNotNull(rel) ((void) 0)
#endif

#if PG_VERSION_NUM >= 170000
#define DynEstimateArrayLength(root, array) estimate_array_length(root, (Node *) (array))
#else
#define DynEstimateArrayLength(root, array) estimate_array_length((Node *) (array))
#endif

#if PG_VERSION_NUM >= 180000
#define DynPathKeyDirection(pathkey) ((pathkey)->pk_cmptype)
#define DynAnalyzeDelayPoint() vacuum_delay_point(true)
#else
#define DynPathKeyDirection(pathkey) ((pathkey)->pk_strategy)
#define DynAnalyzeDelayPoint() vacuum_delay_point()
#endif

#if PG_VERSION_NUM >= 160000
#define DynFlattenJoinAliases(query, node) flatten_join_alias_vars(NULL, query, node)
#define DynAddPermissions(query, rte) addRTEPermissionInfo(&(query)->rteperminfos, rte)
#define DynMayExecute(function)                                                          \
	(object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) ==         \
	 ACLCHECK_OK)
#define DynPermissionsOf(query, rte) getRTEPermissionInfo((query)->rteperminfos, rte)
#else
#define DynFlattenJoinAliases(query, node) flatten_join_alias_vars(query, node)
#define DynAddPermissions(query, rte) ((void) 0)
#define DynMayExecute(function)                                                          \
	(pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#define DynPermissionsOf(query, rte) (rte)
#endif

#if PG_VERSION_NUM >= 160000
#define DynGroupClauses(root) ((root)->processed_groupClause)
#else
#define DynGroupClauses(root) ((root)->parse->groupClause)
#endif

/* The role that a ForeignScan runs as, or InvalidOid for the current one. */
#if PG_VERSION_NUM >= 160000
#define DynForeignScanUser(plan, estate) ((plan)->checkAsUser)
#else
#define DynForeignScanUser(plan, estate)                                                 \
	(exec_rt_fetch(bms_next_member((plan)->fs_relids, -1), estate)->checkAsUser)
#endif

/* Those of ExecutorRun_hook. */
#if PG_VERSION_NUM >= 180000
#define DYN_RUN_PARAMETERS ScanDirection direction, uint64 count
#define DYN_RUN_ARGUMENTS direction, count
#else
#define DYN_RUN_PARAMETERS ScanDirection direction, uint64 count, bool execute_once
#define DYN_RUN_ARGUMENTS direction, count, execute_once
#endif

#if PG_VERSION_NUM >= 180000
#define DynFireBeforeUpdate(estate, epq, info, old_tuple, slot)                          \
	ExecBRUpdateTriggers(estate, epq, info, NULL, old_tuple, slot, NULL, NULL, false)
#elif PG_VERSION_NUM >= 160000
#define DynFireBeforeUpdate(estate, epq, info, old_tuple, slot)                          \
	ExecBRUpdateTriggers(estate, epq, info, NULL, old_tuple, slot, NULL, NULL)
#else
#define DynFireBeforeUpdate(estate, epq, info, old_tuple, slot)                          \
	ExecBRUpdateTriggers(estate, epq, info, NULL, old_tuple, slot, NULL)
#endif

#if PG_VERSION_NUM < 160000
#define DynRelFileNumber(rel) ((rel)->rd_node.relNode)
#define DynFirstFileSubid(rel) ((rel)->rd_firstRelfilenodeSubid)
#define DynGucMalloc(size) malloc(size)
#define DynGucFree(pointer) free(pointer)
#define DynDecodeDateTime(...) DecodeDateTime(__VA_ARGS__)
#else
#define DynRelFileNumber(rel) ((rel)->rd_locator.relNumber)
#define DynFirstFileSubid(rel) ((rel)->rd_firstRelfilelocatorSubid)
#define DynGucMalloc(size) guc_malloc(LOG, size)
#define DynGucFree(pointer) guc_free(pointer)
#define DynDecodeDateTime(...) DecodeDateTime(__VA_ARGS__, &(DateTimeErrorExtra){0})
#endif

/* Whether a relation with these StdRdOptions, or none, may be truncated. */
#if PG_VERSION_NUM >= 180000
#define DynMayTruncate(options)                                                          \
	((options) != NULL && (options)->vacuum_truncate_set ? (options)->vacuum_truncate    \
														 : vacuum_truncate)
#else
#define DynMayTruncate(options) ((options) == NULL || (options)->vacuum_truncate)
#endif

#if PG_VERSION_NUM < 160000
#define PGIOAlignedBlock PGAlignedBlock
#endif

#if PG_VERSION_NUM >= 180000
#define DynPageIsVerified(page, block) PageIsVerified(page, block, 0, NULL)
#else
#define DynPageIsVerified(page, block) PageIsVerifiedExtended(page, block, 0)
#endif

#if PG_VERSION_NUM < 170000
#define DynProcNumber(proc) ((proc)->pgprocno)
#define DynHaveSameHolder(a, b) ((a)->backend == (b)->backend && (a)->lxid == (b)->lxid)
#else
#define DynProcNumber(proc) GetNumberFromPGProc(proc)
#define DynHaveSameHolder(a, b) VirtualTransactionIdEquals((a)->vxid, (b)->vxid)
#endif

#if PG_VERSION_NUM >= 180000
#define DynExpandVirtualColumns(expr, rel) expand_generated_columns_in_expr(expr, rel, 1)
#else
#define DynExpandVirtualColumns(expr, rel) (expr)
#endif

#if PG_VERSION_NUM >= 160000
#define DynMapColumns(from, to) build_attrmap_by_name(from, to, false)
#else
#define DynMapColumns(from, to) build_attrmap_by_name(from, to)
#endif

#if PG_VERSION_NUM >= 170000
#define DynMayBeginSubtransaction() true
#else
#define DynMayBeginSubtransaction() (!IsInParallelMode())
#endif

#endif /* DYN_COMPAT_H */
