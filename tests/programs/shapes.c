/* Stacks of the shapes that unwinders get wrong. The argument picks one. */
#include "burn.h"
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Defines a function that makes one call and keeps its frame. */
#define CALLER(name, call)      \
	NAMED void name(void)   \
	{                       \
		call;           \
		NO_TAIL_CALL(); \
	}

CALLER(half, burn(50))
CALLER(third, burn(30))
CALLER(fifth, burn(20))

NAMED void shares(void)
{
	for (int i = 0; i < 8; i++) {
		half();
		third();
		fifth();
	}
}

NAMED void handler(int number)
{
	burn(100);
	USE(number);
}

NAMED void take_signal(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	stack_t other = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };

	sigaltstack(&other, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

CALLER(signalled, take_signal(0))
CALLER(other_stack, take_signal(SA_ONSTACK))

__attribute__((noreturn)) NAMED void last_words(void)
{
	burn(100);
	_exit(0);
}

NAMED void no_return(void)
{
	last_words();
}

CALLER(neighbour, burn(1))

/* With both, the frame is found through a register that was saved on the stack. */
NAMED void aligned_and_growing(size_t size, long a, long b, long c, long d, long e, long on_stack)
{
	_Alignas(256) char block[256];
	char *more = alloca(size);

	USE(block);
	USE(more);
	burn(a + b + c + d + e + on_stack);
	USE(block);
}

CALLER(realigned, aligned_and_growing(getpid() % 64 + 64, 0, 0, 0, 0, 0, 100))

NAMED void clock_reader(void)
{
	struct timespec now;

	for (long end_us = thread_cpu_us() + 100000; thread_cpu_us() < end_us;) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

NAMED void system_caller(void)
{
	for (long end_us = thread_cpu_us() + 100000; thread_cpu_us() < end_us;)
		getppid();
}

NAMED void descend(int levels, long work_at_each, long spins_at_bottom)
{
	char padding[2048];

	memset(padding, levels, sizeof(padding));
	USE(padding);
	if (work_at_each)
		burn(work_at_each);
	if (levels)
		descend(levels - 1, work_at_each, spins_at_bottom);
	for (long i = 0; !levels && i < spins_at_bottom; i++)
		NO_TAIL_CALL();
	USE(padding);
}

CALLER(deep, descend(60, 4, 0))
CALLER(left, descend(20, 0, 20000))
CALLER(right, descend(20, 0, 20000))

NAMED void taking_turns(void)
{
	for (long end_us = thread_cpu_us() + 600000; thread_cpu_us() < end_us;) {
		left();
		right();
	}
}

NAMED void *worker(void *name)
{
	prctl(PR_SET_NAME, name);
	burn(100);
	return name;
}

NAMED void threads(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, worker, "pool 1; [x]");
	pthread_create(&second, NULL, worker, "a\nb\033[31m");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

NAMED void forked(void)
{
	if (fork() == 0)
		last_words();
	wait(NULL);
}

/* Alone in its page, so that the page can be replaced while other code runs. */
__attribute__((aligned(4096), section(".text.moved"))) NAMED void moved(long spins)
{
	while (spins--)
		NO_TAIL_CALL();
	__asm__(".pushsection .text.moved, 1\n.p2align 12\n.popsection");
}

NAMED void moved_text(void)
{
	char copy[4096];
	void *page = (void *)moved;

	memcpy(copy, page, sizeof(copy));
	if (mmap(page, sizeof(copy), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
	    page)
		_exit(1);
	memcpy(page, copy, sizeof(copy));
	mprotect(page, sizeof(copy), PROT_READ | PROT_EXEC);
	for (long end_us = thread_cpu_us() + 100000; thread_cpu_us() < end_us;)
		moved(1000000);
}

int main(int argc, char **argv)
{
#define SHAPE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { SHAPE(shares),	     SHAPE(signalled), SHAPE(other_stack),
		       SHAPE(no_return),     SHAPE(realigned), SHAPE(clock_reader),
		       SHAPE(system_caller), SHAPE(deep),      SHAPE(taking_turns),
		       SHAPE(threads),	     SHAPE(forked),    SHAPE(moved_text) };

	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
