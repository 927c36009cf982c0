/*
 * Threads load, call and unload ./libN.so for N from 0 to 3, so that the libraries keep changing
 * places. Each library is called from a function with its own number. With -DNUMBER=N, it is one.
 */
#include "burn.h"

#ifdef NUMBER

void work(void)
{
	for (int i = 0; i < 300000 + NUMBER; i++)
		NO_TAIL_CALL();
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define LIBRARIES 4

#define DEFINE_CALLER(number)                                                    \
	NAMED void *caller##number(void *unused)                                 \
	{                                                                        \
		while (thread_cpu_us() < 200000) {                               \
			void *library = dlopen("./lib" #number ".so", RTLD_NOW); \
			if (!library)                                            \
				abort();                                         \
			((void (*)(void))dlsym(library, "work"))();              \
			dlclose(library);                                        \
		}                                                                \
		return unused;                                                   \
	}

DEFINE_CALLER(0)
DEFINE_CALLER(1)
DEFINE_CALLER(2)
DEFINE_CALLER(3)

int main(void)
{
	void *(*callers[LIBRARIES])(void *) = { caller0, caller1, caller2, caller3 };
	pthread_t threads[LIBRARIES];

	for (int i = 0; i < LIBRARIES; i++)
		pthread_create(&threads[i], NULL, callers[i], NULL);
	for (int i = 0; i < LIBRARIES; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

#endif
