/*
 * Linked into a copy of cprof with --wrap, this fails one call and looks for leaks at exit.
 *
 * CPROF_FAULT is KIND:N, where KIND is alloc, read or write, to fail the Nth call of that kind; or
 * KIND:N+ to fail all later ones too. The file CPROF_FAULT_LOG gets "fault" and the callers of the
 * first call that failed, and "leak" and the caller for each block that was never freed. Addresses
 * are offsets for addr2line.
 */
#include "base/common.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define BLOCK_SLOTS 16384
#define FREED ((uintptr_t)1)
#define CALLER __builtin_return_address(0)

#define WRAPS(name) __typeof__(name) __real_##name, __wrap_##name
WRAPS(malloc);
WRAPS(calloc);
WRAPS(realloc);
WRAPS(strdup);
WRAPS(strndup);
WRAPS(free);
WRAPS(read);
WRAPS(pread);
WRAPS(write);
WRAPS(pwrite);

extern const char __executable_start[], etext[];

static struct {
	char kind[8];
	unsigned long nth;
	bool lasts;
	pid_t pid;
	atomic_ulong calls;
} plan;

/* Open addressing without a lock, which a forked child could inherit held. */
static struct {
	atomic_uintptr_t address;
	void *caller;
} blocks[BLOCK_SLOTS];

static void log_callers(const char *what, void **callers, int count)
{
	const char *path = getenv("CPROF_FAULT_LOG");
	int fd = open(path ? path : "/dev/stderr", O_WRONLY | O_CREAT | O_APPEND, 0600);

	dprintf(fd, "%s", what);
	for (int i = 0; i < count; i++) {
		uintptr_t address = (uintptr_t)callers[i], start = (uintptr_t)__executable_start;

		if (address > start && address < (uintptr_t)etext)
			dprintf(fd, " %#zx", (size_t)(address - start - 1));
	}
	dprintf(fd, "\n");
	close(fd);
}

static bool fails(const char *kind, int errnum)
{
	unsigned long call;
	void *callers[16];

	if (strcmp(kind, plan.kind) != 0 || getpid() != plan.pid)
		return false;
	call = ++plan.calls;
	if (call == plan.nth)
		log_callers("fault", callers, backtrace(callers, ARRAY_COUNT(callers)));
	else if (call < plan.nth || !plan.lasts)
		return false;
	errno = errnum;
	return true;
}

static size_t slot_of(const void *block, size_t probe)
{
	return ((uintptr_t)block / 16 * 2654435761U + probe) % BLOCK_SLOTS;
}

static void *remember(void *block, void *caller)
{
	for (size_t probe = 0; block; probe++) {
		size_t slot = slot_of(block, probe);
		uintptr_t old = blocks[slot].address;

		if (probe == BLOCK_SLOTS)
			abort();
		if (old <= FREED &&
		    atomic_compare_exchange_strong(&blocks[slot].address, &old, (uintptr_t)block)) {
			blocks[slot].caller = caller;
			break;
		}
	}
	return block;
}

/* Blocks that a shared library allocated are not found, which is no fault. */
static void forget(const void *block)
{
	for (size_t probe = 0; block && probe < BLOCK_SLOTS; probe++) {
		atomic_uintptr_t *address = &blocks[slot_of(block, probe)].address;

		if (!*address)
			return;
		if (*address == (uintptr_t)block) {
			*address = FREED;
			return;
		}
	}
}

__attribute__((constructor)) static void read_plan(void)
{
	const char *text = getenv("CPROF_FAULT");

	plan.pid = getpid();
	if (!text)
		return;
	if (sscanf(text, "%7[a-z]:%lu", plan.kind, &plan.nth) != 2)
		abort();
	plan.lasts = ends_with(text, "+");
}

__attribute__((destructor)) static void log_leaks(void)
{
	for (size_t i = 0; getpid() == plan.pid && i < BLOCK_SLOTS; i++) {
		if (blocks[i].address > FREED)
			log_callers("leak", &blocks[i].caller, 1);
	}
}

void *__wrap_malloc(size_t size)
{
	return fails("alloc", ENOMEM) ? NULL : remember(__real_malloc(size), CALLER);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return fails("alloc", ENOMEM) ? NULL : remember(__real_calloc(count, size), CALLER);
}

void *__wrap_realloc(void *block, size_t size)
{
	void *moved;

	if (fails("alloc", ENOMEM))
		return NULL;
	forget(block);
	moved = __real_realloc(block, size);
	return remember(moved, CALLER);
}

char *__wrap_strdup(const char *text)
{
	return fails("alloc", ENOMEM) ? NULL : remember(__real_strdup(text), CALLER);
}

char *__wrap_strndup(const char *text, size_t size)
{
	return fails("alloc", ENOMEM) ? NULL : remember(__real_strndup(text, size), CALLER);
}

void __wrap_free(void *block)
{
	forget(block);
	__real_free(block);
}

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
	return fails("read", EIO) ? -1 : __real_read(fd, buffer, size);
}

ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset)
{
	return fails("read", EIO) ? -1 : __real_pread(fd, buffer, size, offset);
}

/* Standard error keeps working, so that the message can be checked. */
ssize_t __wrap_write(int fd, const void *buffer, size_t size)
{
	return fd != STDERR_FILENO && fails("write", ENOSPC) ? -1 : __real_write(fd, buffer, size);
}

ssize_t __wrap_pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
	return fails("write", ENOSPC) ? -1 : __real_pwrite(fd, buffer, size, offset);
}
