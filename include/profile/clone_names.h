/* Compilers split and specialise functions, and name the pieces f.cold, f.isra.0 and so on. */
#pragma once

#include "base/common.h"

/* The length of `name` without such suffixes, whether it is demangled or not. */
size_t clone_stem_length(const char *name);

bool clone_stems_equal(const char *a, const char *b);
