/* A list of kernel symbols in the format of /proc/kallsyms. Lines that are not are skipped. */
#pragma once

#include "base/file.h"
#include "binary/names.h"
#include "binary/spans.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define KALLSYMS_MAX_SIZE (256 * MIB)

/* All zeros is an empty one. Once parsed, any thread may read it. */
struct kallsyms {
	const char *text;
	span_vec core, modules; /* a span's value and size are the place of a name in `text` */

	/* What kallsyms_read took the text from. */
	struct file_contents loaded;
	size_t mapped_size;
};

/* A list of hidden addresses comes out empty, and so does one that cannot be read. */
MUST_CHECK struct error *kallsyms_read(struct kallsyms *list, const char *path);

/* Borrows `text`. */
MUST_CHECK struct error *kallsyms_parse(struct kallsyms *list, const char *text, size_t size);
void kallsyms_free(struct kallsyms *list);

struct listed_symbol {
	const char *name; /* as listed, and not terminated */
	size_t name_length;
	u64 start, size;
};

/* Looks in `list->core` or `list->modules`. False if there is none. */
bool kallsyms_find(const struct kallsyms *list, const span_vec *part, u64 addr,
		   struct listed_symbol *ret);

/* The address of a symbol of the core kernel, or 0. */
u64 kallsyms_address_of(const struct kallsyms *list, const char *name);
