/* Twice, computes for 10 ms and sleeps for 30. */
#include "burn.h"
#include <unistd.h>

NAMED void compute(void)
{
	burn(10);
	NO_TAIL_CALL();
}

NAMED void nap(void)
{
	usleep(30000);
	NO_TAIL_CALL();
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		compute();
		nap();
	}
	return 0;
}
