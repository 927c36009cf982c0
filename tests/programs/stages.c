/* Three stages of known CPU time. SLOWDOWN is in percent, and is that of the middle one. */
#include "burn.h"

#ifndef SLOWDOWN
#define SLOWDOWN 0
#endif

/* A macro, so that the time is each stage's Self. */
#define SPIN(microseconds)                                                              \
	for (long end_us = thread_cpu_us() + (microseconds); thread_cpu_us() < end_us;) \
		for (int i = 0; i < 100000; i++)                                        \
	NO_TAIL_CALL()

NAMED void load(void)
{
	SPIN(400000);
}

NAMED void transform(void)
{
	SPIN(3000L * (100 + SLOWDOWN));
}

#ifdef WITH_STORE
NAMED void store_results(void)
{
	SPIN(50000);
}
#endif

int main(void)
{
	load();
	transform();
#ifdef WITH_STORE
	store_results();
#endif
	NO_TAIL_CALL();
	return 0;
}
