/*
 * Two profiles in one, with their rows kept apart and their functions paired by name. A function
 * is the same on both sides whatever its binary is called, whether or not it was inlined, and
 * however the compiler cloned it. Where one side cannot show inlined functions, they count as
 * their callers on both.
 */
#pragma once

#include "profile/profile.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

struct pairing_input {
	const struct profile *profile;
	u32 event;
};

/* All zeros is an empty one. Its profile has one event, and one thread for each side. */
struct pairing {
	struct profile *profile;
	u32_vec rows[SIDE_COUNT];
	bool has_uneven_inlines; /* a binary or recording shows them on one side only */
};

/* Sets the events of both inputs to the first that they share, or says why they share none. */
MUST_CHECK struct error *pairing_choose_event(struct pairing_input inputs[SIDE_COUNT]);

MUST_CHECK struct error *pairing_build(struct pairing *pairing,
				       const struct pairing_input inputs[SIDE_COUNT]);
void pairing_free(struct pairing *pairing);
