/* A list of kernel symbols in the format of /proc/kallsyms. Lines that are not are skipped. */
#pragma once

#include "base/file.h"
#include "binary/names.h"
#include "binary/spans.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define KALLSYMS_MAX_SIZE (256 * MIB)

/* All zeros is an empty one. Once parsed, any thread may read it. */
struct kallsyms {
	struct file_contents text;
	span_vec core, modules; /* the values are offsets of names in `text` */
};

/* Takes over `text`, even on failure. A list of hidden addresses comes out empty. */
MUST_CHECK struct error *kallsyms_parse(struct kallsyms *list, struct file_contents *text);
void kallsyms_free(struct kallsyms *list);

/* Looks in `list->core` or `list->modules`. The name is as listed. False if there is none. */
bool kallsyms_find(const struct kallsyms *list, const span_vec *part, u64 addr, struct symbol *ret);

/* The address of a symbol of the core kernel, or 0. */
u64 kallsyms_address_of(const struct kallsyms *list, const char *name);
