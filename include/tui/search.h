/* What the user is looking for. All zeros looks for nothing. */
#pragma once

#include "base/common.h"
#include <regex.h>

struct search {
	char text[128];
	bool is_editing;
	bool is_compiled;
	regex_t pattern;
};

/* Takes a key while editing. Enter ends that, and Escape also drops the text. */
void search_press(struct search *search, int key);
void search_clear(struct search *search);

/*
 * A name matches if it holds the text, as it stands or as a regular expression, so C++ names need
 * no quoting. Case matters only if the text has a capital. Nothing matches an empty search.
 */
bool search_matches(const struct search *search, const char *name);
