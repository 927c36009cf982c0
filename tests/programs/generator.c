/*
 * Runs generated x86-64 code at one address under two names, "first" and then "second", and tells
 * of it in ./jit-PID.dump, or with the argument "map" in /tmp/perf-PID.map.
 */
#include "burn.h"
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static FILE *open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };
	char path[32];
	FILE *dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return NULL;
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

static void write_load(FILE *dump, const void *start, const char name[8], uint64_t index)
{
	uint64_t fields[7] = { [3] = (uintptr_t)start, (uintptr_t)start, sizeof(code), index };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	fields[0] = (uint64_t)(sizeof(fields) + 8 + sizeof(code)) << 32;
	fields[1] = now.tv_sec * 1000000000ULL + now.tv_nsec;
	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, 8, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

NAMED void run(void (*generated)(long), long milliseconds)
{
	for (long end_us = thread_cpu_us() + milliseconds * 1000; thread_cpu_us() < end_us;)
		generated(1000000);
}

int main(int argc, char **argv)
{
	static const char names[2][8] = { "first", "second" };
	void *start = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int is_map = argc > 1 && strcmp(argv[1], "map") == 0;
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	file = is_map ? fopen(path, "w") : open_dump();
	if (!file || start == MAP_FAILED)
		return 1;
	memcpy(start, code, sizeof(code));
	for (int i = 0; i < 2; i++) {
		if (is_map)
			fprintf(file, "%lx %zx the %s one\n", (unsigned long)start, sizeof(code),
				names[i]);
		else
			write_load(file, start, names[i], i);
		fflush(file);
		run(start, 100 + 100 * i);
	}
	printf("%d\n", getpid());
	return fclose(file);
}
