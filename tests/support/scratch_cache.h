/* A cmocka fixture: a new working folder, whose subfolder "cache" is the build-id cache. */
#pragma once

#include "support/unit.h"

int scratch_cache_enter(void **state);
int scratch_cache_leave(void **state);

#define cache_test(test) \
	cmocka_unit_test_setup_teardown(test, scratch_cache_enter, scratch_cache_leave)

/* Makes the folders that lead to the file, too. */
void scratch_write(const char *path, const char *text);
