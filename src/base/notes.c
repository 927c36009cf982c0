#include "base/notes.h"

#include "base/hash.h"
#include <stdarg.h>
#include <stdio.h>

static bool is_new(const struct notes *notes, u64 hash)
{
	for (size_t i = 0; i < notes->count; i++) {
		if (notes->said[i] == hash)
			return false;
	}
	return true;
}

void notes_warn(struct notes *notes, const char *format, ...)
{
	va_list arguments;
	char text[2048];
	u64 hash;

	if (!notes || !notes->warn)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	hash = hash_bytes(text, strlen(text));

	pthread_mutex_lock(&notes->lock);
	if (notes->count < NOTES_MAX && is_new(notes, hash)) {
		notes->said[notes->count++] = hash;
		notes->warn(notes->context, text);
		if (notes->count == NOTES_MAX)
			notes->warn(notes->context, "further warnings are left out");
	}
	pthread_mutex_unlock(&notes->lock);
}

void notes_progress(struct notes *notes, const char *what, u64 done, u64 total)
{
	if (!notes || !notes->progress)
		return;
	pthread_mutex_lock(&notes->lock);
	notes->progress(notes->context, what, done, total);
	pthread_mutex_unlock(&notes->lock);
}
