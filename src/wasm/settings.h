/* The settings of dyntable_wasm. */
#ifndef DYN_WASM_SETTINGS_H
#define DYN_WASM_SETTINGS_H

/* In kilobytes. */
extern int wasm_memory_limit;
extern int wasm_stack_limit;
extern int wasm_max_module_size;

extern char *wasm_translator;
extern char *wasm_compiler;
extern char *wasm_cache_directory;

#endif
