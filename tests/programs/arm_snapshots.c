/*
 * For aarch64, linked statically. Samples its own registers and stack on a timer, as the kernel
 * would, and writes a recording in the pipe form to standard output. The samples fall under
 * main > outer > inner > leaf, or with an argument in a signal handler below that.
 */
#ifdef __aarch64__

#include "burn.h"
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define SAMPLES 40
#define RECORD_ATTR 64
#define RECORD_FEATURE 80
#define FEATURE_ARCH 6
#define HAS_RESTORER 0x04000000

extern char __executable_start[], etext[];

/* A signal handler has no other way to them. */
static volatile int samples_taken;
static uintptr_t stack_top;

static void put(const void *data, size_t size)
{
	if (write(STDOUT_FILENO, data, size) != (ssize_t)size)
		_exit(1);
}

static void put_header(uint32_t type, size_t body_size)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
					    sizeof(header) + body_size };

	put(&header, sizeof(header));
}

static void describe(const char *program)
{
	const uint64_t pipe_header[] = { 0x32454c4946524550, 16 };
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = 0x1ffffffff,
	};
	const struct {
		uint64_t feature;
		uint32_t length;
		char text[12];
	} arch = { FEATURE_ARCH, 12, "aarch64" };
	struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		char path[1024];
	} map = { 1, 1, (uintptr_t)__executable_start, etext - __executable_start, 0, "" };

	strncpy(map.path, program, sizeof(map.path) - 1);
	put(pipe_header, sizeof(pipe_header));
	put_header(RECORD_ATTR, sizeof(attr));
	put(&attr, sizeof(attr));
	put_header(RECORD_FEATURE, sizeof(arch));
	put(&arch, sizeof(arch));
	put_header(PERF_RECORD_MMAP, sizeof(map));
	put(&map, sizeof(map));
}

static void take_sample(int number, siginfo_t *info, void *context)
{
	const mcontext_t *at = &((ucontext_t *)context)->uc_mcontext;
	const uint64_t size = stack_top - at->sp;
	const uint64_t head[] = { at->pc, 1 | 1ULL << 32, PERF_SAMPLE_REGS_ABI_64 };
	const uint64_t tail[] = { at->sp, at->pc, size };

	(void)number;
	(void)info;
	put_header(PERF_RECORD_SAMPLE,
		   sizeof(head) + sizeof(at->regs) + sizeof(tail) + size + sizeof(size));
	put(head, sizeof(head));
	put(at->regs, sizeof(at->regs));
	put(tail, sizeof(tail));
	put((const void *)at->sp, size);
	put(&size, sizeof(size));
	samples_taken++;
}

/* Keeps its return address in the link register. */
NAMED void leaf(void)
{
	while (samples_taken < SAMPLES)
		NO_TAIL_CALL();
}

/* The kernel's trampoline, which like this one has no unwind data. */
void trampoline(void);
__asm__(".text\nnop\ntrampoline:\nmov x8, #139\nsvc #0");

NAMED void handler(int number)
{
	(void)number;
	leaf();
	NO_TAIL_CALL();
}

NAMED void inner(int with_signal)
{
	const struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { handler, HAS_RESTORER, trampoline, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
	if (with_signal)
		raise(SIGUSR1);
	leaf();
	NO_TAIL_CALL();
}

NAMED void outer(int with_signal)
{
	inner(with_signal);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO };

	stack_top = (uintptr_t)argv & ~(uintptr_t)7;
	describe(argv[0]);
	sigaction(SIGPROF, &action, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 2000 }, { 0, 20000 } }, NULL);
	outer(argc > 1);
	_exit(0);
}

#endif
