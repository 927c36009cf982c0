/* Works and sleeps with a handler on every signal, and prints what reached it: all zeros if alone.
 */
#include "burn.h"
#include <errno.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t handled;

static void handle(int number)
{
	(void)number;
	handled++;
	errno = EDOM;
}

int main(void)
{
	const struct timespec nap = { .tv_nsec = 500000 };
	int interrupted = 0, changed = 0;

	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = handle }, NULL);
	for (int round = 0; round < 100; round++) {
		interrupted += nanosleep(&nap, NULL) != 0;
		errno = ERANGE;
		burn(2);
		changed += errno != ERANGE;
	}
	printf("%d signals, %d interrupted calls, %d changes of errno\n", handled, interrupted,
	       changed);
	return 0;
}
