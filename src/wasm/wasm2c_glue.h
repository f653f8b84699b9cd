/*
 * The runtime of wasm2c's output, in place of wabt's own, which takes SIGSEGV and aborts.
 *
 * This file is not compiled into the extension: its text is, and starts the C of each
 * module.  wasm2c.c defines WABT_PATCH_VERSION and the two counts before it, and adds
 * the translation, the imports and the entries after it.
 */
#include "src/wasm/code.h"

/* Every access is compared with the memory's size.  wabt 1.0.32 has the first switch. */
#if WABT_PATCH_VERSION == 32
#define WASM_RT_MEMCHECK_SIGNAL_HANDLER 0
#else
#define WASM_RT_USE_MMAP 0
#define WASM_RT_MEMCHECK_BOUNDS_CHECK 1
#endif

#include "m.h"

#if WASM_RT_MEMCHECK_SIGNAL_HANDLER || WASM_RT_MEMCHECK_GUARD_PAGES
#error "this wasm2c would not check memory accesses"
#endif

#define PAGE_BYTES 65536
#define MAX_PAGES 65536

static const WasmHost *host;
static const volatile sig_atomic_t *interrupt_pending;

/* wasm2c.c puts these at the start of each loop and of each function. */
#define START_LOOP                                                                       \
	if (UNLIKELY(*interrupt_pending))                                                    \
	host->check_limits()
#define START_FUNCTION                                                                   \
	if (UNLIKELY(*interrupt_pending ||                                                   \
				 (uintptr_t) __builtin_frame_address(0) < host->stack_floor))            \
	host->check_limits()

static __attribute__((noreturn, noinline, cold)) void
raise_trap(wasm_rt_trap_t trap)
{
	host->trap(trap == WASM_RT_TRAP_OOB					 ? WASM_TRAP_OUT_OF_BOUNDS
			   : trap == WASM_RT_TRAP_INT_OVERFLOW		 ? WASM_TRAP_OVERFLOW
			   : trap == WASM_RT_TRAP_DIV_BY_ZERO		 ? WASM_TRAP_DIVISION_BY_ZERO
			   : trap == WASM_RT_TRAP_INVALID_CONVERSION ? WASM_TRAP_NAN_TO_INTEGER
			   : trap == WASM_RT_TRAP_CALL_INDIRECT		 ? WASM_TRAP_INDIRECT_CALL
														 : WASM_TRAP_UNREACHABLE);
}

/*
 * Only a limit that the module set itself gives -1.  At the server's limit the host
 * raises an error: a program that ignores malloc's NULL would go on and write at 0.
 */
static uint32_t
grow_memory(wasm_rt_memory_t *memory, uint64_t added)
{
	uint32_t before = memory->pages;
	uint64_t pages = before + added;

	if (pages > memory->max_pages && memory->max_pages < MAX_PAGES)
		return UINT32_MAX;
	memory->data = host->grow_memory(pages * PAGE_BYTES);
	memory->size = pages * PAGE_BYTES;
	memory->pages = pages;
	return before;
}

#define DEFINE_GROW_TABLE(kind)                                                          \
	static uint32_t grow_##kind(wasm_rt_##kind##_table_t *table, uint64_t added,         \
								wasm_rt_##kind##_t value)                                \
	{                                                                                    \
		uint32_t before = table->size;                                                   \
                                                                                         \
		if (before + added > table->max_size)                                            \
			return UINT32_MAX;                                                           \
		table->data = host->grow_table(table->data, before * sizeof(value),              \
									   (before + added) * sizeof(value));                \
		while (table->size < before + added)                                             \
			table->data[table->size++] = value;                                          \
		return before;                                                                   \
	}

DEFINE_GROW_TABLE(funcref)
DEFINE_GROW_TABLE(externref)

/* Macros, because the arguments differ between versions of wabt. */
#define wasm_rt_trap raise_trap
#define wasm_rt_is_initialized() true
#define wasm_rt_grow_memory grow_memory
#define wasm_rt_grow_funcref_table grow_funcref
#define wasm_rt_grow_externref_table grow_externref
#define wasm_rt_allocate_memory(memory, initial, maximum, ...)                           \
	((memory)->max_pages = (maximum), grow_memory(memory, initial))
#define wasm_rt_allocate_funcref_table(table, initial, maximum)                          \
	((table)->max_size = (maximum),                                                      \
	 grow_funcref(table, initial, wasm_rt_funcref_null_value))
#define wasm_rt_allocate_externref_table(table, initial, maximum)                        \
	((table)->max_size = (maximum),                                                      \
	 grow_externref(table, initial, wasm_rt_externref_null_value))
#define wasm_rt_free_memory(memory)
#define wasm_rt_free_funcref_table(table)
#define wasm_rt_free_externref_table(table)

#if WABT_PATCH_VERSION == 32

/* Equal types need equal numbers, for indirect calls. */
static uint32_t
number_type(const char *spelling)
{
	static const char *spellings[TYPE_COUNT + 1];
	uint32_t i = 0;

	while (spellings[i] != NULL && strcmp(spellings[i], spelling) != 0)
		i++;
	spellings[i] = spelling;
	return i + 1;
}

#define wasm_rt_register_func_type(...) number_type(#__VA_ARGS__)
#define IMPORTER struct Z_h_instance_t
#define IMPORT(index) Z_hZ_i##index
#define EXPORT(index) Z_mZ_x##index
#define STATE Z_m_instance_t
#define INSTANTIATE(...) (Z_m_init_module(), Z_m_instantiate(__VA_ARGS__))
#else
#define IMPORTER struct w2c_h
#define IMPORT(index) w2c_h_i##index
#define EXPORT(index) w2c_m_x##index
#define STATE w2c_m
#define INSTANTIATE wasm2c_m_instantiate
#endif

static void
instantiate(const WasmHost *new_host, void *state)
{
	host = new_host;
	interrupt_pending = host->interrupt_pending;
#if IMPORT_COUNT > 0
	INSTANTIATE(state, NULL);
#else
	INSTANTIATE(state);
#endif
}
