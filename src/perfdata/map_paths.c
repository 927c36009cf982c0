#include "perfdata/map_paths.h"

#include "base/file.h"
#include <stdio.h>

#define DELETED_SUFFIX " (deleted)"

bool map_path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/anon_hugepage", "/dev/zero", "/memfd:",
						"/SYSV",  "[anon",	    "[heap]",	 "[stack" };

	for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++) {
		if (starts_with(path, prefixes[i]))
			return true;
	}
	return false;
}

bool map_path_is_jitdump(const char *path)
{
	return ends_with(path, ".dump") && starts_with(path_base(path), "jit-");
}

size_t map_path_length(const char *path)
{
	return strlen(path) - (ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

struct jit_file_name jit_map_path(u32 pid)
{
	struct jit_file_name path;

	snprintf(path.text, sizeof(path.text), "/tmp/perf-%d.map", (int)pid);
	return path;
}

struct jit_file_name jitdump_name(u32 pid)
{
	struct jit_file_name name;

	snprintf(name.text, sizeof(name.text), "jit-%d.dump", (int)pid);
	return name;
}
