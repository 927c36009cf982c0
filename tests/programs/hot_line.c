/* Spends its time on one line of an inlined function, inside a long and otherwise cold one. */
#include "burn.h"
#include <stdio.h>

static volatile unsigned long state = 1, divisor = 7;

static inline __attribute__((always_inline)) void churn(unsigned long rounds)
{
	/* clang-format off */
	while (rounds--) state = state * 12345 / divisor + 1; /* HOT LINE */
	/* clang-format on */
}

NAMED void work(void)
{
	state += 1; /* COLD LINE */
	state += 2;
	state += 3;
	state += 4;
	state += 5;
	state += 6;
	state += 7;
	state += 8;
	churn(1000000); /* CALL SITE */
	if (state == 42)
		puts("a coincidence");
	NO_TAIL_CALL();
}

int main(void)
{
	while (thread_cpu_us() < 300000)
		work(); /* OUTER CALL */
	return 0;
}
