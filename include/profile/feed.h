/* Carries the samples of one replay into a profile. It borrows both, and the filter's text. */
#pragma once

#include "profile/profile.h"

struct feed;

/* Adds a source to the profile, under the name `path`. */
MUST_CHECK struct error *feed_create(struct profile *profile, struct replay *replay,
				     const struct filter *filter, const char *path,
				     struct feed **ret);
void feed_destroy(struct feed *feed);
DEFINE_DROP(feed)

/* Samples are gathered by id and named later, many at a time. This may forget the replay's stacks.
 */
MUST_CHECK struct error *feed_add(struct feed *feed, const struct sample *sample);

/* Brings the profile, and its source's totals, up to date with all samples so far. */
MUST_CHECK struct error *feed_flush(struct feed *feed);

/* All of the above, for a replay from its first step to its last. */
MUST_CHECK struct error *profile_add_recording(struct profile *profile, struct replay *replay,
					       const struct filter *filter, const char *path);
