/*
 * One file of a recording, from the records that let it stand alone to its last. Times are given on
 * CLOCK_MONOTONIC.
 */
#pragma once

#include "capture/parcel.h"
#include "capture/recorder.h"

/* What all volumes of a recording share. */
struct volume_plan {
	const struct recording_info *info;
	const struct sink *machine_records; /* the kernel's maps and the vdso */
	const struct recorder_output *output;
	u32 level;
	bool takes_frames;
};

struct volume;

/* Asks the output for a file. Borrows `plan`. */
MUST_CHECK struct error *volume_open(const struct volume_plan *plan, struct volume **ret);

/* One that was not closed is handed back to the output as failed. */
void volume_destroy(struct volume *volume);
DEFINE_DROP(volume)

MUST_CHECK struct error *volume_add_sideband(struct volume *volume, const struct sink *records);
MUST_CHECK struct error *volume_add(struct volume *volume, const struct parcel *parcel);
MUST_CHECK struct error *volume_checkpoint(struct volume *volume);
u64 volume_size(const struct volume *volume);

/* Adds the file to `totals`. */
MUST_CHECK struct error *volume_close(struct volume *volume, u64 end_ns, enum file_ending ending,
				      struct recorder_totals *totals);

/* Appends the record that says when sampling began to a memory sink. */
void span_write_begin(const struct recording_info *info, u64 begin_ns, struct sink *out);
