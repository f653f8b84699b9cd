/* The library's entry point, and its settings. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "src/wasm/settings.h"

#ifdef WORDS_BIGENDIAN
#error "dyntable_wasm needs a little-endian machine: build with WITH_WASM=no"
#endif

PG_MODULE_MAGIC;

int wasm_memory_limit;
int wasm_stack_limit;
int wasm_max_module_size;
char *wasm_translator;
char *wasm_compiler;
char *wasm_cache_directory;

#if PG_VERSION_NUM < 160000
void _PG_init(void);
#endif

static void
define_size(const char *name, const char *description, int *variable, int initial,
			int maximum)
{
	DefineCustomIntVariable(name, description, NULL, variable, initial, 64, maximum,
							PGC_SUSET, GUC_UNIT_KB, NULL, NULL, NULL);
}

/* These choose what the server runs, so only its configuration may set them. */
static void
define_path(const char *name, const char *description, char **variable,
			const char *initial)
{
	DefineCustomStringVariable(name, description, NULL, variable, initial, PGC_SIGHUP,
							   GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

void
_PG_init(void)
{
	define_size("dyntable_wasm.memory_limit",
				"Sets the memory that one module may use in one process.",
				&wasm_memory_limit, 64 * 1024, 2 * 1024 * 1024);
	define_size("dyntable_wasm.stack_limit", "Sets the stack that one call may use.",
				&wasm_stack_limit, 1024, 1024 * 1024);
	define_size("dyntable_wasm.max_module_size",
				"Sets the size of the largest module that can be registered.",
				&wasm_max_module_size, 4 * 1024, 256 * 1024);
	define_path("dyntable_wasm.wasm2c", "Sets the program that turns a module into C.",
				&wasm_translator, "wasm2c");
	define_path("dyntable_wasm.compiler", "Sets the C compiler for modules.",
				&wasm_compiler, "cc");
	define_path("dyntable_wasm.cache_directory", "Sets the folder of compiled modules.",
				&wasm_cache_directory, "pg_dyntable_wasm");
	MarkGUCPrefixReserved("dyntable_wasm");
}
