/* Spends its time in the vdso, or with an argument in the kernel. */
#include "burn.h"
#include <fcntl.h>
#include <unistd.h>

NAMED void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 10000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

NAMED int read_zeros(int fd)
{
	/* Large enough for the reading to dwarf the way into the kernel and out. */
	static char buffer[8 << 20];

	return read(fd, buffer, sizeof(buffer)) < 0;
}

int main(int argc, char **argv __attribute__((unused)))
{
	int fd = open("/dev/zero", O_RDONLY);

	while (thread_cpu_us() < 150000) {
		if (argc == 1)
			read_clock();
		else if (read_zeros(fd))
			return 1;
	}
	return 0;
}
