/* Turns a replay's stacks, which are addresses, into a profile's, which are names. */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* Set the first four fields; the rest starts as zeros. */
struct translator {
	struct profile *profile;
	struct stacks *stacks;
	const struct sieve *sieve;
	bool inlines;

	struct table modules;	/* the profile's id plus one, by address */
	struct table functions; /* the profile's id, by the address of a name */
	u32_vec lists;		/* for each location a count, then its frames from the outermost */
	u32_vec list_of;	/* an index into `lists` plus one, by location */
	u32_vec stack_of[2];	/* the profile's id plus one, by the replay's; plain and marked */
	u32_vec path;
};

static inline enum naming translator_naming(const struct translator *translator)
{
	return naming_for(translator->inlines, translator->profile->options.detail >= DETAIL_LINE);
}

void translator_free(struct translator *translator);

MUST_CHECK struct error *translate_stack(struct translator *translator, u32 stack,
					 enum stack_end end, u32 *ret);

/* Call it after replay_forget_stacks. */
void translator_forget_stacks(struct translator *translator);
