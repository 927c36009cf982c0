/* The record streams of a recording: one, or in the directory form one more for each data.N. */
#pragma once

#include "base/vec.h"
#include "perfdata/source.h"
#include "perfdata/stream.h"

#define DIRECTORY_MAX_FILES 4096

struct lane {
	struct stream *stream;
	int fd; /* -1 if it is the source's */
	u64 newest_ns;
	u64 safe_ns; /* nothing older is expected of this lane */
	size_t bytes_this_turn;
};

/* All zeros is an empty set. */
struct lanes {
	VEC(struct lane) all;
	size_t current;
	u64 total_size;
};

/* `first` describes the source's own stream. */
MUST_CHECK struct error *lanes_open(struct lanes *lanes, const struct source *source,
				    const struct stream_options *first);
void lanes_close(struct lanes *lanes);

static inline struct lane *lanes_current(const struct lanes *lanes)
{
	return &lanes->all.items[lanes->current];
}

/* Counts a record of the current lane. True if it is now another lane's turn. */
bool lanes_note_record(struct lanes *lanes, u64 time_ns, size_t size);

/*
 * Turns to the open lane that is furthest behind, and gives the time up to which all have been
 * read. False if all have ended.
 */
bool lanes_turn(struct lanes *lanes, u64 *safe_ns);

u64 lanes_bytes_read(const struct lanes *lanes);
