#include "support/scratch_cache.h"

#include "base/file.h"
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

int scratch_cache_enter(void **state)
{
	char path[PATH_MAX];

	path_format(path, "%s/cprof-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(path) || chdir(path) != 0)
		return -1;
	*state = getcwd(NULL, 0);
	path_format(path, "%s/cache", (const char *)*state);
	unsetenv("DEBUGINFOD_URLS");
	return setenv("PERF_BUILDID_DIR", path, 1);
}

static int remove_one(const char *path, const struct stat *status __attribute__((unused)),
		      int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

int scratch_cache_leave(void **state)
{
	SCOPED(memory_drop) char *folder = *state;

	return chdir("/") || nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

void scratch_write(const char *path, const char *text)
{
	char folder[PATH_MAX];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		path_format(folder, "%.*s", (int)(slash - path), path);
		mkdir(folder, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}
