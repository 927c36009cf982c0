/* Registers and stack bytes in; frames and the reason for stopping out. One for each thread. */
#pragma once

#include "unwind/frame.h"
#include "unwind/machine.h"

/* A stack copy cannot hold more. Joined stacks have a limit of their own. */
#define UNWIND_MAX_FRAMES 8192

struct unwinder;

/* It is number `index` of `count` that work together, and so gives out tickets of its own. */
MUST_CHECK struct error *unwinder_create(u32 index, u32 count, struct unwinder **ret);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_DROP(unwinder)

/* Appends the frames, leaf first. `in_kernel` says that the thread had entered the kernel. */
MUST_CHECK struct error *unwind(struct unwinder *unwinder, const struct machine *start,
				bool in_kernel, const struct code_finder *finder, frame_vec *frames,
				enum stack_end *ret);
