/* The TRACING_DATA feature: copies of the tracefs files that say how tracepoints are laid out. */
#pragma once

#include "base/vec.h"

struct tracepoint_format {
	const char *system;
	const char *text; /* not terminated */
	size_t size;
};

/* Points into the data that it was parsed from. */
struct tracing {
	bool is_big_endian;
	u8 long_size;
	VEC(struct tracepoint_format) formats;
	const char *strings; /* printk_formats; not terminated */
	size_t strings_size;
};

MUST_CHECK struct error *tracing_parse(const void *data, size_t size, struct tracing *ret);
void tracing_free(struct tracing *tracing);
