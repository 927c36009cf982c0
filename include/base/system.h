/* Clocks, CPUs and threads. */
#pragma once

#include "base/error.h"
#include <pthread.h>
#include <time.h>

u64 clock_ns(clockid_t clock);

/* How many CPUs this process may run on. */
u32 cpus_usable(void);

/* Starts a thread with asynchronous signals blocked, so that they reach only the main thread. */
MUST_CHECK struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
				      void *argument);

/*
 * Lays the heap on huge pages where the kernel offers them. Reading a recording touches tens of
 * megabytes at random, and spent an eighth of its time on page faults and the TLB. It changes
 * malloc for the whole process, so it is for commands that read and then end.
 */
void heap_use_huge_pages(void);
