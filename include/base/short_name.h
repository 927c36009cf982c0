/* The forms in which the names of functions are shown, and so in which users type them back. */
#pragma once

#include "base/common.h"

#define SHORT_NAME_SIZE 1024

/*
 * Makes a name fit `width` columns if it can, by leaving out first what stands in brackets and
 * then the outer scopes. The result is `name` or lies in `room`.
 */
const char *shorten_name(const char *name, size_t width, char room[SHORT_NAME_SIZE]);

/* What a user may type who has seen the name shortened, in `room`; NULL if it is no template. */
const char *other_spelling(const char *name, char room[SHORT_NAME_SIZE]);

#define INLINED_MARK " (inlined)"

/* The length of a name that was copied from a table, less that mark. */
size_t without_inlined_mark(const char *typed, size_t length);
