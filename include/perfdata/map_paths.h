/* What the path in a map's record says, and the names of the files that describe generated code. */
#pragma once

#include "base/common.h"

/* Whether it names memory without a file, into which a program may have generated code. */
bool map_path_is_anonymous(const char *path);

/* A runtime maps its jitdump, so that a profiler hears of it. */
bool map_path_is_jitdump(const char *path);

/* The length without the mark that the kernel puts behind the path of a deleted file. */
size_t map_path_length(const char *path);

struct jit_file_name {
	char text[32];
};

struct jit_file_name jit_map_path(u32 pid); /* /tmp/perf-PID.map */
struct jit_file_name jitdump_name(u32 pid); /* jit-PID.dump */
