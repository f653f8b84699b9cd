/*
 * output_file.c
 *	  A file that appears whole or not at all.
 *
 * Where the file system allows, the file has no name until it is complete, so that even
 * SIGKILL leaves nothing. Elsewhere it has a temporary one, which is removed on exit.
 */
#include "postgres_fe.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/file_utils.h"
#include "common/logging.h"

#include "src/client/tool/output_file.h"

#define NEW_FILE_MODE 0666

static const char *target;
static char *temporary;
static volatile sig_atomic_t has_temporary_name;
static int descriptor;

static void
remove_temporary(void)
{
	if (has_temporary_name)
		unlink(temporary);
}

static void
remove_and_die(int signal_number)
{
	remove_temporary();
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void
remove_temporary_at_any_end(void)
{
	static const int signals[] = {SIGHUP, SIGPIPE, SIGQUIT, SIGTERM};

	atexit(remove_temporary);
	for (size_t i = 0; i < lengthof(signals); i++)
	{
		/* As under nohup. */
		if (signal(signals[i], remove_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
	}
	/* A limit on file size becomes an ordinary error of write(). */
	signal(SIGXFSZ, SIG_IGN);
}

/* Negative if the system has no such files, or no way to name one later. */
static int
open_nameless(const char *folder, mode_t mode)
{
#ifdef O_TMPFILE
	if (access("/proc/self/fd", X_OK) == 0)
		return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
#endif
	return -1;
}

int
BeginOutputFile(const char *path)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	mode_t mode = exists ? old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO) : NEW_FILE_MODE;
	char *folder;
	const char *last_slash;

	if (exists && !S_ISREG(old.st_mode))
		pg_fatal("\"%s\" is not a regular file", path);
	if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
		pg_fatal("could not write file \"%s\": %m", path);

	/* Through a symbolic link, it is the file that is replaced. */
	target = exists ? realpath(path, NULL) : path;
	if (target == NULL)
		pg_fatal("could not resolve path \"%s\": %m", path);
	last_slash = strrchr(target, '/');
	folder = last_slash ? pnstrdup(target, last_slash - target + 1) : pg_strdup("./");
	temporary = psprintf("%s.dyntable-%d-%lld.tmp", folder, (int) getpid(),
						 (long long) time(NULL));
	remove_temporary_at_any_end();

	descriptor = open_nameless(folder, mode);
	if (descriptor < 0)
	{
		descriptor = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		has_temporary_name = descriptor >= 0;
	}
	if (descriptor < 0 || (exists && fchmod(descriptor, mode) != 0))
		pg_fatal("could not create file \"%s\": %m", path);
	pg_free(folder);
	return descriptor;
}

void
CommitOutputFile(void)
{
	if (fsync(descriptor) != 0)
		pg_fatal("could not fsync file \"%s\": %m", target);
	if (!has_temporary_name)
	{
		char link[64];

		snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
		has_temporary_name = true;
		if (linkat(AT_FDCWD, link, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) != 0)
			pg_fatal("could not create file \"%s\": %m", target);
	}
	if (close(descriptor) != 0)
		pg_fatal("could not close file \"%s\": %m", target);
	if (rename(temporary, target) != 0)
		pg_fatal("could not rename file \"%s\" to \"%s\": %m", temporary, target);
	has_temporary_name = false;
	if (fsync_parent_path(target) != 0)
		exit(1);
}
