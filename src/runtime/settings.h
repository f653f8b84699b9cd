/*
 * settings.h
 *	  The dyntable.* configuration parameters.
 */
#ifndef DYN_SETTINGS_H
#define DYN_SETTINGS_H

/* A set of cells is a uint64. */
#define DYN_MAX_CELLS 64

extern int dyn_memory_limit_kb;
extern int dyn_cache_size_kb;
extern int dyn_write_buffer_size_kb;
extern int dyn_max_row_locks;
extern int dyn_max_mounted_tables;
extern int dyn_max_tablets;
extern int dyn_cells;
extern int dyn_balancer_period_ms;
extern bool dyn_enable_pushdown;
extern char *dyn_force_index;
extern bool dyn_enable_dynamic_store_read;

/* Empty, a number or a snapshot's name. Scans ask src/txn/point_in_time.h. */
extern char *dyn_read_timestamp;

/* The notes of src/fdw/remote_time.c. */
extern char *dyn_shard_times;

/* Set when a plan may rely on a constraint, which need not hold in the past. */
extern bool dyn_plans_assume_present;

extern void DynSettingsInit(void);

/* The setting that makes this session read the past, and only read; or NULL. */
static inline const char *
DynPastReadSetting(void)
{
	if (dyn_read_timestamp[0] != '\0')
		return "dyntable.read_timestamp";
	return dyn_enable_dynamic_store_read ? NULL : "dyntable.enable_dynamic_store_read";
}

#endif /* DYN_SETTINGS_H */
