/* The head of every view: what was measured, how good the profile is, and how to get a better one.
 */
#pragma once

#include "profile/quality.h"

/* Sentences of plain text. They quote the target's paths, so escape them like any name. */
struct summary {
	string_vec facts;  /* the first says what was measured */
	string_vec advice; /* empty for a good profile */
	struct arena arena;
};

MUST_CHECK struct error *summary_build(struct summary *summary, const struct profile *profile,
				       u32 event);
void summary_free(struct summary *summary);
