/* The samples of one function, summed by source line and by address. */
#pragma once

#include "profile/sums.h"

/* A stack counts once, however often it runs through the place. */
struct credit {
	struct amount self, total;
	u32 last_row; /* plus one */
};

/* The lines in one file of the function itself, or of a function that is inlined into it. */
struct tally_part {
	const char *inlined; /* the name; NULL for the function itself */
	const char *file;    /* NULL if unknown; the key ends here */
	u32 module;
	u64 offset; /* of some code that it became */
	struct credit credit;
};

struct tally_line {
	u32 part, number; /* the key */
	struct credit credit;
	const char *leads_to; /* the function inlined or called here by the heaviest stack */
	u64 leading_weight;
};

struct tally_spot {
	u64 module, offset; /* the key */
	const struct profile_frame *innermost;
	struct credit credit;
};

/* All zeros is an empty one. It points into the profile. */
struct tally {
	ID_SET(struct tally_part) parts;
	ID_SET(struct tally_line) lines; /* in the end sorted by their keys, and no longer a set */
	ID_SET(struct tally_spot) spots; /* likewise */
	struct credit whole;
};

MUST_CHECK struct error *tally_build(struct tally *tally, const struct profile *profile,
				     const u32_vec *rows, u32 function, bool with_children);
void tally_free(struct tally *tally);
