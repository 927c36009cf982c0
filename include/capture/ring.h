/* One of the kernel's rings of records, from the consumer's side. One thread at a time may use it.
 */
#pragma once

#include "base/common.h"
#include <linux/perf_event.h>

/* Each CPU has a ring of each kind, so that a flood of one kind cannot push out another. */
enum ring_kind {
	RING_SAMPLES,
	RING_SIDEBAND, /* maps, names, forks and exits */
	RING_WAITS,    /* the stacks at context switches, which may be thinned */
	RING_KINDS,
};

/* Room for a record that wraps around a ring's end. */
#define RING_SCRATCH_SIZE 65536

struct ring {
	struct perf_event_mmap_page *control;
	u8 *data;
	u64 size; /* a power of two */
	u64 head, tail;
	int fd; /* to poll, or -1 */
	u32 cpu;
	enum ring_kind kind;

	u64 lost_reported; /* by the LOST records read so far */
	u64 lost_in_all;   /* by the events' own counters, which are read at the end */
	u32 running_tid;   /* the watched thread that its records last showed on the CPU, or 0 */
};

/* Takes in what the kernel has written so far. */
void ring_refresh(struct ring *ring);

/*
 * The next record of those taken in, or NULL. It gives the room of the one before back to the
 * kernel. The record lies in the ring or in `scratch`, and is aligned if `scratch` is.
 */
const struct perf_event_header *ring_next(struct ring *ring, u8 *scratch);
