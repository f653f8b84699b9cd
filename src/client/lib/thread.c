/*
 * thread.c
 *	  Threads, and waits on a clock that never steps.
 */
#include <signal.h>
#include <time.h>

#include "src/client/lib/thread.h"

int64_t
dyn_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t) now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool
dyn_condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;
	bool is_made;

	if (pthread_condattr_init(&attributes) != 0)
		return false;
	is_made = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
			  pthread_cond_init(condition, &attributes) == 0;
	pthread_condattr_destroy(&attributes);
	return is_made;
}

bool
dyn_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
	struct timespec end = {.tv_sec = deadline / 1000,
						   .tv_nsec = deadline % 1000 * 1000000};

	return pthread_cond_timedwait(condition, lock, &end) == 0;
}

bool
dyn_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, DynReply *reply)
{
	sigset_t all;
	sigset_t before;
	int error;

	/* The application's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error == 0 || dyn_fail(reply, DYN_NO_RESOURCES, "could not start a thread");
}
