/*
 * Starts a chain of threads, each of which starts the next and then waits for the file "go". Then
 * each takes PAGES page faults. Makes the file "ready" while the chain is still growing.
 */
#include "burn.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 400
#define PAGES 50

NAMED void touch_pages(void)
{
	size_t step = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, PAGES * step, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	madvise(memory, PAGES * step, MADV_NOHUGEPAGE);
	for (size_t page = 0; page < PAGES; page++)
		((volatile char *)memory)[page * step] = 1;
}

static void *link_of_chain(void *argument)
{
	int number = *(int *)argument + 1;
	pthread_t next;

	if (number == THREADS / 10)
		close(creat("ready", 0600));
	usleep(200);
	if (number < THREADS)
		pthread_create(&next, NULL, link_of_chain, &number);
	while (access("go", F_OK) != 0)
		usleep(100000);
	touch_pages();
	if (number < THREADS)
		pthread_join(next, NULL);
	return NULL;
}

int main(void)
{
	link_of_chain(&(int){ 0 });
	return 0;
}
