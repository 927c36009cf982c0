/* The names in a directory, as a sorted list. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

/* All zeros is an empty one. */
struct directory {
	string_vec names; /* without those that begin with a dot */
	struct arena arena;
};

/* `path` is relative to the descriptor `at`, as for openat. */
MUST_CHECK struct error *directory_read(int at, const char *path, struct directory *ret);

/* Serves as a SCOPED guard. */
void directory_free(struct directory *directory);
