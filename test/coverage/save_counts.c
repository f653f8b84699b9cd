/*
 * save_counts.c
 *	  Preloaded by scripts/coverage, so that a process that dies abruptly still counts.
 *
 * gcov writes its counts only in exit(). An immediate shutdown ends processes with
 * _exit(), and an injected crash with SIGKILL.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only gcc has <gcov.h>. */
extern void __gcov_dump(void);

/* A signal in the middle would leave a file of counts half written. */
static void
block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

static void
call_next(const char *name, int status)
{
	((void (*)(int)) dlsym(RTLD_NEXT, name))(status);
}

void
exit(int status)
{
	block_signals();
	call_next("exit", status);
	abort();
}

void
_exit(int status)
{
	block_signals();
	__gcov_dump();
	call_next("_exit", status);
	abort();
}

int
kill(pid_t pid, int sig)
{
	if (sig == SIGKILL && pid == getpid())
	{
		block_signals();
		__gcov_dump();
	}
	return (int) syscall(SYS_kill, pid, sig);
}
