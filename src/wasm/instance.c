/*
 * Module code cannot call back into SQL, so one instance runs at a time.  Errors are
 * raised straight through its frames, which hold nothing that needs releasing.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "src/wasm/instance.h"
#include "src/wasm/settings.h"

/*
 * The stack is granted in steps, each checked against max_stack_depth too.  A step and
 * two frames fit in the slack that PostgreSQL leaves beyond that setting.
 */
#define STACK_STEP 32768

#define MAX_MESSAGE_LENGTH 1000

/* Still set after an error, until the next call. */
static WasmInstance *running;
static uintptr_t stack_start;

static void check_limits(void);
static void raise_trap(WasmTrap trap) __attribute__((noreturn));
static uint8 *grow_memory(uint64_t size);
static void *grow_table(void *entries, uint64_t old_size, uint64_t size);
static uint32 call_import(int import_index, const uint64_t *args);

static WasmHost host = {.interrupt_pending = &InterruptPending,
						.check_limits = check_limits,
						.trap = raise_trap,
						.grow_memory = grow_memory,
						.grow_table = grow_table,
						.call_import = call_import};

static void
check_limits(void)
{
	uintptr_t position = (uintptr_t) __builtin_frame_address(0);

	CHECK_FOR_INTERRUPTS();
	if (stack_start - position > (uintptr_t) wasm_stack_limit * 1024)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("WebAssembly function exceeded its stack limit"),
				errhint("Look for endless recursion, or increase "
						"\"dyntable_wasm.stack_limit\" (currently %dkB).",
						wasm_stack_limit));
	check_stack_depth();
	host.stack_floor = position - STACK_STEP;
}

/* As much of the bytes as is UTF-8 text. */
static char *
module_text(const char *bytes, int size)
{
	int length = pg_encoding_verifymbstr(PG_UTF8, bytes, size);

	while (length > 0 && bytes[length - 1] == '\n')
		length--;
	return pg_any_to_server(pnstrdup(bytes, length), length, PG_UTF8);
}

static int
errdetail_printed(void)
{
	const WasmSandbox *sandbox = &running->sandbox;

	if (sandbox->printed_length == 0)
		return 0;
	return errdetail("It printed: %s",
					 module_text(sandbox->printed, sandbox->printed_length));
}

/* The header's dyn_error leaves a message and traps. */
static void
raise_own_error(void)
{
	const WasmSandbox *sandbox = &running->sandbox;
	uint32 message = running->frame == 0 ? 0 : WasmGetFrame(running)->error;
	const char *start;

	if (message == 0)
		return;
	start = WasmAddress(sandbox, message, 1);
	ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
			errmsg_internal("%s", module_text(start, Min(sandbox->memory_size - message,
														 MAX_MESSAGE_LENGTH))),
			errdetail_printed());
}

static void
raise_trap(WasmTrap trap)
{
	static const struct
	{
		int sqlstate;
		const char *message;
	} errors[] = {
		[WASM_TRAP_OUT_OF_BOUNDS] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
									 "out-of-bounds memory access"},
		[WASM_TRAP_OVERFLOW] = {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "integer overflow"},
		[WASM_TRAP_DIVISION_BY_ZERO] = {ERRCODE_DIVISION_BY_ZERO, "division by zero"},
		[WASM_TRAP_NAN_TO_INTEGER] = {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
									  "conversion of NaN to an integer"},
		[WASM_TRAP_INDIRECT_CALL] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
									 "call through a bad function pointer"},
		[WASM_TRAP_UNREACHABLE] = {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION, "abort or trap"},
	};

	if (trap == WASM_TRAP_UNREACHABLE)
		raise_own_error();
	ereport(ERROR, errcode(errors[trap].sqlstate),
			errmsg("%s in WebAssembly function", errors[trap].message),
			errdetail_printed());
}

static void *
grow_allocation(void *bytes, uint64 old_size, uint64 size)
{
	uint64 total = running->sandbox.memory_size + running->table_bytes + size - old_size;

	if (size > old_size && total > (uint64) wasm_memory_limit * 1024)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("WebAssembly module exceeded its memory limit"),
				errdetail("It asked for " UINT64_FORMAT " kB in all.", total / 1024),
				errhint("Look for a leak, or increase \"dyntable_wasm.memory_limit\" "
						"(currently %dkB).",
						wasm_memory_limit));
	bytes = bytes == NULL ? MemoryContextAllocHuge(running->context, size)
						  : repalloc_huge(bytes, size);
	memset((char *) bytes + old_size, 0, size - old_size);
	return bytes;
}

static uint8 *
grow_memory(uint64_t size)
{
	WasmSandbox *sandbox = &running->sandbox;

	sandbox->memory = grow_allocation(sandbox->memory, sandbox->memory_size, size);
	sandbox->memory_size = size;
	return sandbox->memory;
}

static void *
grow_table(void *entries, uint64_t old_size, uint64_t size)
{
	entries = grow_allocation(entries, old_size, size);
	running->table_bytes += size - old_size;
	return entries;
}

static uint32
call_import(int import_index, const uint64_t *args)
{
	return running->binary->imports[import_index]->call(&running->sandbox, args);
}

static void
forget_instance(void *instance)
{
	if (running == instance)
		running = NULL;
}

/* It lasts as long as the current memory context. */
WasmInstance *
WasmMakeInstance(const WasmBinary *binary, const WasmCode *code)
{
	WasmInstance *instance = palloc0(sizeof(WasmInstance));
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	instance->binary = binary;
	instance->code = code;
	instance->support = WasmFindSupport(binary);
	instance->context = AllocSetContextCreate(
		CurrentMemoryContext, "WebAssembly instance", ALLOCSET_SMALL_SIZES);
	callback->func = forget_instance;
	callback->arg = instance;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	return instance;
}

static void
discard_state(WasmInstance *instance)
{
	MemoryContextReset(instance->context);
	instance->state = NULL;
	instance->sandbox.memory = NULL;
	instance->sandbox.memory_size = 0;
	instance->table_bytes = 0;
	instance->frame = 0;
}

static void
start_afresh(WasmInstance *instance)
{
	const WasmSupport *support = &instance->support;

	discard_state(instance);
	instance->current_role = GetUserId();
	instance->outer_role = GetOuterUserId();
	instance->session_role = GetSessionUserId();
	instance->state =
		MemoryContextAllocZero(instance->context, instance->code->state_size);
	instance->code->instantiate(&host, instance->state);

	if (support->initialize >= 0)
		WasmCallExport(instance, support->initialize, NULL);
	if (support->get_frame >= 0)
	{
		uint32 frame = WasmCallExport(instance, support->get_frame, NULL).i32;

		/* Memory never shrinks, so one check serves every call. */
		(void) WasmAddress(&instance->sandbox, frame, sizeof(WasmFrame));
		if (frame == 0 || frame % sizeof(uint32) != 0)
			raise_trap(WASM_TRAP_OUT_OF_BOUNDS);
		instance->frame = frame;
	}
}

void
WasmEnter(WasmInstance *instance)
{
	if (unlikely(running != NULL))
		discard_state(running);
	running = instance;
	instance->sandbox.printed_length = 0;
	stack_start = (uintptr_t) __builtin_frame_address(0);
	host.stack_floor = stack_start - STACK_STEP;

	/* The callers of a SECURITY DEFINER function share a current role. */
	if (unlikely(instance->state == NULL || instance->current_role != GetUserId() ||
				 instance->outer_role != GetOuterUserId() ||
				 instance->session_role != GetSessionUserId()))
		start_afresh(instance);
}

void
WasmLeave(void)
{
	running = NULL;
}
