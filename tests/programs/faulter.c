/*
 * faulter THREADS PAGES [GATE]: each thread takes one page fault for each of its pages. With GATE
 * it makes the file "ready" once the threads exist, and they wait until the file GATE does.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS_MAX 512

static size_t pages;
static const char *gate;

static void *touch(void *unused)
{
	size_t step = sysconf(_SC_PAGESIZE), size = pages * step;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	while (gate && access(gate, F_OK) != 0)
		usleep(20000);
	for (size_t at = 0; at < size; at += step)
		((volatile char *)memory)[at] = 1;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || count > THREADS_MAX)
		return 2;
	pages = strtoul(argv[2], NULL, 10);
	gate = argv[3];
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, touch, NULL);
	if (gate)
		close(creat("ready", 0600));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
