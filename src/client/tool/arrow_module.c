/*
 * arrow_module.c
 *	  Loads the module for Parquet and ORC.
 */
#include "postgres_fe.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/logging.h"
#include "common/string.h"

#include "src/client/tool/arrow_module.h"

/* The makefile sets these; the defaults are a server's own. */
#ifndef TOOL_BINDIR
#define TOOL_BINDIR "/usr/local/pgsql/bin"
#define TOOL_PKGLIBDIR "/usr/local/pgsql/lib"
#define TOOL_ARROW_MODULE "dyntable_fdw_arrow.so"
#endif

static const char *program;

void
SetProgramPath(const char *argv0)
{
	program = argv0;
}

/* Beside the program, as in a build tree; or in the installation, wherever its root is.
 */
static char *
module_path(void)
{
	char folder[MAXPGPATH];
	char *path;
	int root_length = 0;

	if (find_my_exec(program, folder) != 0)
		pg_fatal("could not locate my own executable path");
	get_parent_directory(folder);

	path = psprintf("%s/%s", folder, TOOL_ARROW_MODULE);
	if (access(path, F_OK) == 0)
		return path;
	pg_free(path);

	if (pg_str_endswith(folder, TOOL_BINDIR))
		root_length = strlen(folder) - strlen(TOOL_BINDIR);
	return psprintf("%.*s%s/%s", root_length, folder, TOOL_PKGLIBDIR, TOOL_ARROW_MODULE);
}

static void *
load_module(void)
{
	char *path = module_path();
	void *module;

	if (access(path, F_OK) != 0)
	{
		pg_log_error("this installation of dyntable has no support for Parquet and ORC");
		pg_log_error_detail("File \"%s\" does not exist.", path);
		pg_log_error_hint(
			"Install Apache Arrow's C++ libraries, version 25 or later (libparquet-dev from Apache's apt "
			"repository, or libparquet from conda-forge), so that \"pkg-config parquet "
			"arrow-orc\" finds them, and run \"make install\" again.");
		exit(1);
	}

	module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (module == NULL)
	{
		pg_log_error("could not load the support for Parquet and ORC: %s", dlerror());
		pg_log_error_hint("If Apache Arrow has changed, run \"make install\" again.");
		exit(1);
	}
	pg_free(path);
	return module;
}

void *
ArrowSymbol(const char *name)
{
	static void *module;
	void *symbol;

	if (module == NULL)
		module = load_module();
	symbol = dlsym(module, name);
	if (symbol == NULL)
		pg_fatal("could not load the support for Parquet and ORC: %s", dlerror());
	return symbol;
}
