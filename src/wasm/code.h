/*
 * The interface between the server and a compiled module.
 *
 * Generated code is compiled against this file too, so it includes nothing of
 * PostgreSQL's.  Another runtime would only have to produce a WasmCode.
 */
#ifndef DYN_WASM_CODE_H
#define DYN_WASM_CODE_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

/* The name under which a compiled module's library exports its WasmCode. */
#define WASM_CODE_SYMBOL "dyntable_wasm_code"

/* The largest stack frame that compiled code may have, in bytes. */
#define WASM_MAX_FRAME_SIZE 65536

typedef union WasmValue
{
	uint32_t i32;
	uint64_t i64;
	float f32;
	double f64;
} WasmValue;

typedef enum WasmTrap
{
	WASM_TRAP_OUT_OF_BOUNDS,
	WASM_TRAP_OVERFLOW,
	WASM_TRAP_DIVISION_BY_ZERO,
	WASM_TRAP_NAN_TO_INTEGER,
	WASM_TRAP_INDIRECT_CALL,
	WASM_TRAP_UNREACHABLE
} WasmTrap;

/* What the server does for the running instance.  Any callback may raise an error. */
typedef struct WasmHost
{
	/* Code calls check_limits on an interrupt, and from a frame below stack_floor. */
	const volatile sig_atomic_t *interrupt_pending;
	uintptr_t stack_floor;
	void (*check_limits)(void);

	void (*trap)(WasmTrap trap) __attribute__((noreturn));

	/* Both return the moved bytes, with zeros added.  The host frees them. */
	uint8_t *(*grow_memory)(uint64_t size);
	void *(*grow_table)(void *entries, uint64_t old_size, uint64_t size);

	uint32_t (*call_import)(int import_index, const uint64_t *args);
} WasmHost;

typedef void (*WasmEntry)(void *state, const WasmValue *args, WasmValue *result);

typedef struct WasmCode
{
	/* An instance is this many bytes, zeroed before instantiate. */
	size_t state_size;
	void (*instantiate)(const WasmHost *host, void *state);

	/* By export index; NULL for an export that is not callable. */
	const WasmEntry *entries;
} WasmCode;

#endif
