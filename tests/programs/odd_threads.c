/* Two threads with names that trouble parsers. One works in an inlined function, and one naps. */
#include "burn.h"
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void inlined_step(void)
{
	burn(150);
	NO_TAIL_CALL();
}

NAMED void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	inlined_step();
	return NULL;
}

NAMED void *nap(void *name)
{
	prctl(PR_SET_NAME, name);
	burn(50);
	usleep(200000);
	return NULL;
}

int main(void)
{
	pthread_t worker, napper;

	pthread_create(&worker, NULL, work, "pool 1; [x]\n\xff");
	pthread_create(&napper, NULL, nap, "</script><i>&");
	pthread_join(worker, NULL);
	pthread_join(napper, NULL);
	return 0;
}
