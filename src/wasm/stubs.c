/* WASI as a process with no files and no environment sees it. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/wasm/stubs.h"

#define WASI_SUCCESS 0
#define WASI_EBADF 8

/* Where the module's bytes are, until its memory next grows. */
void *
WasmAddress(const WasmSandbox *sandbox, uint64 pointer, uint64 size)
{
	if (sandbox->memory == NULL || pointer > sandbox->memory_size ||
		size > sandbox->memory_size - pointer)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_INVOCATION_EXCEPTION),
				errmsg("WebAssembly function gave a pointer outside its memory"),
				errdetail("It names " UINT64_FORMAT " bytes at " UINT64_FORMAT
						  ", and the memory has " UINT64_FORMAT ".",
						  size, pointer, sandbox->memory_size));
	return sandbox->memory + pointer;
}

static void
store_word(WasmSandbox *sandbox, uint64 pointer, uint32 value)
{
	memcpy(WasmAddress(sandbox, pointer, sizeof(value)), &value, sizeof(value));
}

static uint32
no_such_file(WasmSandbox *sandbox, const uint64_t *args)
{
	return WASI_EBADF;
}

static uint32
get_environment(WasmSandbox *sandbox, const uint64_t *args)
{
	return WASI_SUCCESS;
}

static uint32
get_environment_sizes(WasmSandbox *sandbox, const uint64_t *args)
{
	store_word(sandbox, args[0], 0);
	store_word(sandbox, args[1], 0);
	return WASI_SUCCESS;
}

/* The arguments are a descriptor, an array of buffers, its length, and the total's place.
 */
static uint32
write_output(WasmSandbox *sandbox, const uint64_t *args)
{
	uint32 total = 0;

	if (args[0] != 1 && args[0] != 2)
		return WASI_EBADF;
	for (uint64 i = 0; i < args[2]; i++)
	{
		uint32 buffer[2];
		Size kept;

		CHECK_FOR_INTERRUPTS();
		memcpy(buffer, WasmAddress(sandbox, args[1] + i * sizeof(buffer), sizeof(buffer)),
			   sizeof(buffer));
		kept = Min(buffer[1], sizeof(sandbox->printed) - sandbox->printed_length);
		memcpy(sandbox->printed + sandbox->printed_length,
			   WasmAddress(sandbox, buffer[0], buffer[1]), kept);
		sandbox->printed_length += kept;
		total += buffer[1];
	}
	store_word(sandbox, args[3], total);
	return WASI_SUCCESS;
}

static uint32
exit_process(WasmSandbox *sandbox, const uint64_t *args)
{
	ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
			errmsg("WebAssembly function exited with status %d", (int32) args[0]));
}

static const WasmStub stubs[] = {
	{"environ_get", "ii", "i", get_environment},
	{"environ_sizes_get", "ii", "i", get_environment_sizes},
	{"fd_close", "i", "i", no_such_file},
	{"fd_fdstat_get", "ii", "i", no_such_file},
	{"fd_read", "iiii", "i", no_such_file},
	{"fd_seek", "iIii", "i", no_such_file},
	{"fd_write", "iiii", "i", write_output},
	{"proc_exit", "i", "", exit_process},
};

const WasmStub *
WasmFindStub(const char *module, const char *name)
{
	if (strcmp(module, "wasi_snapshot_preview1") != 0)
		return NULL;
	for (Size i = 0; i < lengthof(stubs); i++)
	{
		if (strcmp(stubs[i].name, name) == 0)
			return &stubs[i];
	}
	return NULL;
}
