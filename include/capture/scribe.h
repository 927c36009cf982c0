/*
 * The writer thread. It takes parcels from the queue in order, has the tracker complete them, ends
 * rounds, and puts them into volumes or the flight recorder. It alone waits for the disk.
 */
#pragma once

#include "capture/keeper.h"
#include "capture/readers.h"
#include "capture/volume.h"

struct scribe_options {
	const struct recorder_options *recorder;
	struct volume_plan plan;
	struct parcel_queue *queue;
	struct readers *readers;
	u32 reader_count;
	struct keeper *keeper; /* or NULL */
	bool keeps_kallsyms, removes_passers;
};

struct scribe;

/* Opens the first file and describes the target in it, then starts. Borrows what it is given. */
MUST_CHECK struct error *scribe_start(const struct scribe_options *options, struct scribe **ret);

/* Closes the queue and joins the thread. */
void scribe_destroy(struct scribe *scribe);
DEFINE_DROP(scribe)

/* Says that sampling is about to be switched on, or has been switched off. */
void scribe_note_sampling(struct scribe *scribe, bool is_on);

/* Ends the file once it holds all that has happened so far. */
void scribe_rotate(struct scribe *scribe);

/* Becomes readable when the thread has ended: after the readers' last parcels, or by itself. */
int scribe_fd(const struct scribe *scribe);

/* Waits for that. */
MUST_CHECK struct error *scribe_finish(struct scribe *scribe, struct recorder_totals *totals);
