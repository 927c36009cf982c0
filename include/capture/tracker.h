/*
 * Follows the target's processes as their records pass. It makes each map name its build, has the
 * files kept, and describes from /proc the processes that the kernel has said nothing about.
 */
#pragma once

#include "capture/keeper.h"
#include "capture/parcel.h"
#include "capture/target.h"
#include "perfdata/info.h"

struct tracker;

/* Borrows its arguments. With a NULL `keeper` no file is kept. */
MUST_CHECK struct error *tracker_create(const struct recording_info *info, struct keeper *keeper,
					struct notes *notes, struct tracker **ret);
void tracker_destroy(struct tracker *tracker);
DEFINE_DROP(tracker)

/* Appends the names and maps of what the target already runs to a memory sink. */
MUST_CHECK struct error *tracker_describe(struct tracker *tracker, const struct target *target,
					  struct sink *out);

/* Rewrites the parcel's sideband, in time order. */
MUST_CHECK struct error *tracker_digest(struct tracker *tracker, struct parcel *parcel);

/* Brings the copies of all JIT files up to date. */
MUST_CHECK struct error *tracker_keep_jit_files(struct tracker *tracker);
