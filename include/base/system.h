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
 * Lets the heap grow in large steps, and past its first megabytes on huge pages: reading a long
 * recording touches much memory at random. It changes malloc for the whole process, so it is for
 * commands that read and then end.
 */
void heap_use_huge_pages(void);
