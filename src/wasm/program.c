/* Child processes that need no shell, have limits, and end when the query is cancelled.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "src/wasm/program.h"

#define CHILD_CPU_SECONDS 1200
#define CHILD_MEMORY ((rlim_t) 4 << 30)
#define CHILD_FILE_SIZE ((rlim_t) 512 << 20)
#define OUTPUT_FILE "output"
#define MAX_OUTPUT_LENGTH 1000

/* For a server that has no PATH, as under Debian's pg_ctlcluster. */
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* The absolute path of a program, searched for as a shell would. */
char *
WasmFindProgram(const char *name, const char *setting, const char *package)
{
	const char *search_path = getenv("PATH");
	char *folders = pstrdup(search_path ? search_path : DEFAULT_PATH);
	char *position;

	if (is_absolute_path(name))
	{
		if (access(name, X_OK) == 0)
			return pstrdup(name);
	}
	else
	{
		for (const char *folder = strtok_r(folders, ":", &position); folder != NULL;
			 folder = strtok_r(NULL, ":", &position))
		{
			char *path = psprintf("%s/%s", folder, name);

			if (name[0] != '\0' && is_absolute_path(path) && access(path, X_OK) == 0)
				return path;
		}
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("could not find program \"%s\" to compile a WebAssembly module", name),
			errhint("Install %s on the server, or set \"%s\" to the program's path.",
					package, setting));
}

void
WasmPause(void)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 10,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static void
lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > value)
	{
		limit.rlim_cur = value;
		setrlimit(resource, &limit);
	}
}

/* Runs after fork, with signals blocked. */
static void
become_program(const char *folder, const char *const *argv)
{
	sigset_t none;
	int output;

	setpgid(0, 0);
	for (int signal_number = 1; signal_number < NSIG; signal_number++)
		signal(signal_number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	if (chdir(folder) != 0 ||
		(output = open(OUTPUT_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0600)) < 0)
		_exit(127);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	/* After a crash of ours, the client would wait for as long as its socket is open. */
	for (int file = STDERR_FILENO + 1; file < max_files_per_process; file++)
		close(file);
	/* A compiler looks for its linker there. */
	setenv("PATH", DEFAULT_PATH, 0);
	setenv("TMPDIR", ".", 1);
	setenv("LC_ALL", "C", 1);
	/* The server itself may be shielded from the kernel's out-of-memory killer. */
	lower_limit(RLIMIT_AS, CHILD_MEMORY);
	lower_limit(RLIMIT_CPU, CHILD_CPU_SECONDS);
	lower_limit(RLIMIT_FSIZE, CHILD_FILE_SIZE);
	lower_limit(RLIMIT_CORE, 0);

	execv(argv[0], (char *const *) argv);
	dprintf(STDERR_FILENO, "%s: %s\n", argv[0], strerror(errno));
	_exit(127);
}

/* A compiler has children of its own. */
static void
kill_process_group(int code, Datum argument)
{
	pid_t child = DatumGetInt32(argument);

	kill(-child, SIGKILL);
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
}

static pid_t
start_program(const char *folder, const char *const *argv)
{
	sigset_t all;
	sigset_t saved;
	pid_t child;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &saved);
	child = fork();
	if (child == 0)
		become_program(folder, argv);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	if (child < 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("could not start \"%s\": %m", argv[0]));

	/* Whichever of the two runs first makes the group. */
	setpgid(child, child);
	return child;
}

static int
wait_for_program(pid_t child)
{
	int status = 0;

	PG_ENSURE_ERROR_CLEANUP(kill_process_group, Int32GetDatum(child));
	{
		pid_t ended;

		while ((ended = waitpid(child, &status, WNOHANG)) == 0)
			WasmPause();
		if (ended < 0)
			elog(ERROR, "could not wait for process %d: %m", (int) child);
	}
	PG_END_ENSURE_ERROR_CLEANUP(kill_process_group, Int32GetDatum(child));
	return status;
}

/*
 * Runs a program in a folder, and says whether it succeeded.  "output" gets the start of
 * what it printed, in ASCII.
 */
bool
WasmRunProgram(const char *folder, const char *const *argv, char **output)
{
	int status = wait_for_program(start_program(folder, argv));
	StringInfoData printed;

	WasmReadFile(psprintf("%s/" OUTPUT_FILE, folder), &printed, false);
	printed.len = Min(printed.len, MAX_OUTPUT_LENGTH);
	while (printed.len > 0 && printed.data[printed.len - 1] == '\n')
		printed.len--;
	printed.data[printed.len] = '\0';
	for (int i = 0; i < printed.len; i++)
	{
		if (IS_HIGHBIT_SET(printed.data[i]))
			printed.data[i] = '?';
	}

	if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("program \"%s\" failed: %s", argv[0], wait_result_to_str(status)),
				printed.len > 0 ? errdetail_internal("%s", printed.data) : 0);
	*output = printed.data;
	return status == 0;
}

/* Returns false if the file does not exist. */
bool
WasmReadFile(const char *path, StringInfo contents, bool missing_ok)
{
	int file = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	ssize_t length;

	if (file < 0 && errno == ENOENT && missing_ok)
		return false;
	if (file < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\": %m", path));
	initStringInfo(contents);
	do
	{
		CHECK_FOR_INTERRUPTS();
		enlargeStringInfo(contents, 65536);
		length = read(file, contents->data + contents->len, 65536);
		if (length < 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not read file \"%s\": %m", path));
		contents->len += length;
	} while (length > 0);
	contents->data[contents->len] = '\0';
	CloseTransientFile(file);
	return true;
}

void
WasmWriteFile(const char *path, const StringInfoData *contents)
{
	FILE *file = AllocateFile(path, PG_BINARY_W);

	if (file == NULL ||
		fwrite(contents->data, 1, contents->len, file) != (size_t) contents->len ||
		FreeFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m", path));
}
