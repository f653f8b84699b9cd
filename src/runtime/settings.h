/*
 * settings.h
 *	  The dyntable.* configuration parameters.
 */
#ifndef DYN_SETTINGS_H
#define DYN_SETTINGS_H

#include "src/runtime/types.h"

extern int dyn_memory_limit_kb;
extern int dyn_cache_size_kb;
extern int dyn_write_buffer_size_kb;
extern int dyn_max_row_locks;
extern int dyn_max_mounted_tables;
extern int dyn_cells;
extern bool dyn_enable_pushdown;

/* dyntable.read_timestamp, or DYN_NO_TIMESTAMP. */
extern DynTimestamp dyn_read_timestamp;

extern void DynSettingsInit(void);

#endif /* DYN_SETTINGS_H */
