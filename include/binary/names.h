/* What an address is called. The strings live as long as whatever gave them out. */
#pragma once

#include "base/common.h"

/* Longer names are cut, and deeper inlining loses its middle. */
#define SYMBOL_MAX_LENGTH 4096
#define INLINE_MAX_DEPTH 128

struct symbol {
	const char *name; /* demangled; NULL if the code has none */
	/*
	 * In the address space of the lookup. Unnamed code gets its range in the unwind table, or
	 * else a size of 0.
	 */
	u64 start, size;
};

struct source_frame {
	const char *function; /* demangled and qualified; may be NULL in the outermost frame */
	const char *file;     /* NULL if unknown */
	u32 line;
};

/* Innermost first. All but the last frame are inlined, and each later line is a call site. */
struct source_stack {
	u32 count; /* 0 without debug information */
	struct source_frame frames[INLINE_MAX_DEPTH];
};
