/*
 * thread.h
 *	  Threads, and waits on a clock that never steps.
 */
#ifndef DYN_CLIENT_THREAD_H
#define DYN_CLIENT_THREAD_H

#include <pthread.h>

#include "src/client/lib/reply.h"

/* In milliseconds, as are all times and deadlines here. */
extern int64_t dyn_now(void);

extern bool dyn_condition_init(pthread_cond_t *condition);

/* Returns false once the deadline has passed. */
extern bool dyn_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
							   int64_t deadline);

extern bool dyn_thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
							 DynReply *reply);

#endif
