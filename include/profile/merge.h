/* Copies rows from one profile into another by name, with only the stacks and names they need. */
#pragma once

#include "profile/profile.h"

/* The module name of the frames that `under_threads` adds. */
#define THREAD_MODULE_NAME "[thread]"

/* All zeros copies everything but the timeline. */
struct merge_plan {
	const u32_vec *rows; /* or NULL for all */
	bool under_threads;  /* each stack hangs under a frame with its thread's name */

	/*
	 * The share of the samples to forget, from 0 to 1. Whole samples go, so rows that get no
	 * new ones vanish, and each row keeps its expected share. `seed` decides the rounding.
	 */
	double fade;
	u64 seed;
};

/* Events are added in their order, also those without rows. Sources of one path are summed. */
MUST_CHECK struct error *profile_merge(struct profile *to, const struct profile *from,
				       const struct merge_plan *plan);

/* The same into a new profile with the options of `from`. */
MUST_CHECK struct error *profile_copy(const struct profile *from, const struct merge_plan *plan,
				      struct profile **ret);
