/* Uses a known amount of CPU time in a frame of known name. */
#pragma once

#include <time.h>

/* A function that keeps its frame and its name. */
#ifdef __clang__
#define NAMED __attribute__((noinline, used)) static
#else
#define NAMED __attribute__((noipa, used)) static
#endif

/* Stands after a call, so that the compiler cannot turn it into a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline long thread_cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

NAMED void burn(long milliseconds)
{
	long end_us = thread_cpu_us() + milliseconds * 1000;

	while (thread_cpu_us() < end_us) {
		for (int i = 0; i < 500000; i++)
			NO_TAIL_CALL();
	}
}
