/*
 * The thread that copies binaries and JIT files into the cache, from descriptors that were opened
 * while the target lived. Nothing here waits for it but keeper_await. A failure costs a warning.
 */
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/notes.h"

struct keeper;

/* The cache is trimmed to `cache_limit` bytes as it grows. */
MUST_CHECK struct error *keeper_start(u64 cache_limit, struct notes *notes, struct keeper **ret);

/* Gives up what is left to do. */
void keeper_destroy(struct keeper *keeper);
DEFINE_DROP(keeper)

/* Whether there is room for another descriptor. */
bool keeper_has_room(struct keeper *keeper);

/* These take over `*fd` and set it to -1. A debug file is looked for under `*root_fd`, if open. */
MUST_CHECK struct error *keeper_add_binary(struct keeper *keeper, int *fd, int *root_fd,
					   const char *path, const struct build_id *id);
MUST_CHECK struct error *keeper_add_jit_file(struct keeper *keeper, int *fd, const char *name,
					     const struct build_id *recording_id);

MUST_CHECK struct error *keeper_add_kallsyms(struct keeper *keeper);

/* Returns once all that was added so far is done. */
void keeper_await(struct keeper *keeper);

/* The kernel's symbols are slow to read and can be had later, so the end does not wait for them. */
void keeper_skip_kallsyms(struct keeper *keeper);

/* Gives up all copying, now and from now on. */
void keeper_cancel(struct keeper *keeper);
