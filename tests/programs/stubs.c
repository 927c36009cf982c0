/* Calls through each kind of PLT stub, and holds assembly functions that state no size. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__asm__(".text\n"
	".globl unsized\n"
	"unsized:\n"
	".fill 16, 4, 0\n"
	"local_unsized:\n"
	".fill 16, 4, 0\n");

static int plain(void)
{
	return 1;
}

__attribute__((used)) static int (*choose(void))(void)
{
	return plain;
}

int indirect(void) __attribute__((ifunc("choose")));

int main(int argc, char **argv)
{
	/* A function whose address is taken gets a stub without a lazy half. */
	pid_t (*volatile taken)(void) = getppid;

	return (int)strlen(argv[0]) + indirect() + getpid() + getppid() + taken() + rand() + argc;
}
