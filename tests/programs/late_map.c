/*
 * Runs a copy of a function from anonymous memory until the file "go" exists, and names it in a
 * perf map only as it exits.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_SIZE 256

__attribute__((noinline, aligned(CODE_SIZE))) static void count_down(long count)
{
	while (count--)
		__asm__ volatile("");
}

int main(void)
{
	char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	memcpy(code, (void *)count_down, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	while (access("go", F_OK) != 0)
		((void (*)(long))code)(10000000);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	return !map || fprintf(map, "%lx %x generated_code\n", (long)code, CODE_SIZE) < 0 ||
	       fclose(map);
}
