/* A module's memory and variables in this process, and the limits on its code. */
#ifndef DYN_WASM_INSTANCE_H
#define DYN_WASM_INSTANCE_H

#include "src/wasm/code.h"
#include "src/wasm/signature.h"

typedef struct WasmInstance
{
	const WasmBinary *binary;
	const WasmCode *code;
	WasmSupport support;

	/* Holds all that follows, and is reset to start afresh. */
	MemoryContext context;
	/* NULL until the module has been instantiated. */
	void *state;
	WasmSandbox sandbox;
	uint64 table_bytes;
	/* The address of the WasmFrame, if the module has one. */
	uint32 frame;

	/* The roles that the state belongs to. */
	Oid current_role;
	Oid outer_role;
	Oid session_role;
} WasmInstance;

extern WasmInstance *WasmMakeInstance(const WasmBinary *binary, const WasmCode *code);

/* An error between these two costs the instance its state. */
extern void WasmEnter(WasmInstance *instance);
extern void WasmLeave(void);

static inline WasmValue
WasmCallExport(const WasmInstance *instance, int export_index, const WasmValue *args)
{
	WasmValue result = {0};

	instance->code->entries[export_index](instance->state, args, &result);
	return result;
}

/* Valid until the next WasmCallExport. */
static inline WasmFrame *
WasmGetFrame(const WasmInstance *instance)
{
	return (WasmFrame *) (instance->sandbox.memory + instance->frame);
}

#endif
