/* How each function changed, and whether sampling alone could explain it. See doc/diff.md. */
#pragma once

#include "profile/pairing.h"

/* The chance that no interval of a comparison misses the truth. */
#define COMPARISON_CONFIDENCE 0.95

struct comparison_options {
	bool relative;	      /* shares of each side's total, rather than amounts */
	bool children;	      /* with callees, rather than Self */
	double limit_percent; /* functions below this share on both sides are left out */
};

struct change {
	u32 function; /* NO_ID in the total */
	u64 samples[SIDE_COUNT];
	double value[SIDE_COUNT]; /* in the event's unit; in percent if relative */
	double delta, noise;	  /* the truth lies within delta - noise and delta + noise */
	bool is_significant;	  /* that interval does not hold 0 */
};

/* All zeros is an empty one. */
struct comparison {
	VEC(struct change) changes; /* significant ones first, each kind by the size of its delta */
	struct change total;	    /* always in the event's unit */
	size_t left_out;	    /* by the limit */
	size_t tests;		    /* how many comparisons the intervals allow for */
};

MUST_CHECK struct error *comparison_build(struct comparison *comparison,
					  const struct pairing *pairing,
					  const struct comparison_options *options);
void comparison_free(struct comparison *comparison);

/* The delta in percent of the value before; infinite for what is new. */
double change_percent(const struct change *change);

/* True for a significant growth of more than `percent`. */
static inline bool change_exceeds(const struct change *change, double percent)
{
	return change->is_significant && change_percent(change) > percent;
}
