/*
 * Follows one thread's stack from sample to sample. That tells how much of a stack is the same as
 * before, and lets one that was deeper than its copy be completed. doc/stacks.md gives the rules.
 */
#pragma once

#include "base/table.h"
#include "unwind/frame.h"

#define JOIN_MAX_FRAMES 32768

struct trail_frame {
	struct frame frame;
	u32 tag;       /* the caller's to use */
	u32 sightings; /* later samples that showed the frame under the same callers */
};

/* A stack from its root. The first `tagged` frames have kept their tags since the last sample. */
struct trail {
	VEC(struct trail_frame) frames;
	size_t tagged;
};

/* All zeros is a thread of which nothing is known. */
struct trails {
	struct trail anchored; /* the latest stack that reached the thread's entry point */
	struct trail loose;    /* the latest that did not */
	struct table doubts;   /* evidence against joining, by frame */
};

/* Takes a sample's frames, leaf first. Gives the trail that now holds them, and may change `end`.
 */
MUST_CHECK struct error *trails_follow(struct trails *trails, const struct frame *frames,
				       size_t count, bool may_join, enum stack_end *end,
				       struct trail **ret);

/* How many bytes lie between a frame and the thread's entry point; 0 if that is unknown. */
u64 trails_depth_of(const struct trails *trails, const struct frame *frame);

void trails_free(struct trails *trails);
