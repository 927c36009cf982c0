/* A module is one piece of code that samples can fall in: a binary, the kernel, or JIT code. */
#pragma once

#include "binary/jit.h"
#include "binary/kernel.h"
#include "binary/object.h"
#include <stdatomic.h>

/* Packed recordings store these numbers. */
enum module_kind {
	MODULE_UNKNOWN = 0, /* user addresses in no map */
	MODULE_FILE = 1,
	MODULE_VDSO = 2,
	MODULE_JIT = 3,
	MODULE_KERNEL = 4, /* the kernel, a kernel module or a BPF program */
	MODULE_UNKNOWN_KERNEL = 5,
	MODULE_NOTE = 6, /* no code: it stands where a stack was not taken */
	MODULE_KIND_COUNT,
};

/* The offsets of MODULE_NOTE. */
enum note {
	NOTE_WAIT_NOT_SAMPLED,
	NOTE_WAITING_FROM_START,
};

/* The names of a process's generated code, read when an address first needs them. */
struct jit_source {
	u32 pid;
	const char *dump_path; /* if the process mapped a jitdump */
	struct module *parent; /* a forked child still holds its parent's code */
	struct sink attached;  /* the jitdump, if the recording holds it */
	pthread_mutex_t lock;
	atomic_bool is_loaded;
	struct jit *code;
};

/* Offsets in a file or the vdso are file offsets. In all others they are run-time addresses. */
struct module {
	u32 id;
	enum module_kind kind;
	const char *path;		 /* as perf script shows it */
	const char *name;		 /* as perf report shows it */
	struct object_identity identity; /* without its image */

	struct object *object;	   /* of a file or the vdso */
	struct kernel *kernel;	   /* of the kernel and its modules */
	struct symbol sole_symbol; /* of a BPF program */
	struct jit_source *jit;

	/* A packed recording says how it found the binary, and holds all names. */
	bool is_packed;
	enum object_state packed_state;
};

static inline bool module_is_kernel(enum module_kind kind)
{
	return kind == MODULE_KERNEL || kind == MODULE_UNKNOWN_KERNEL;
}

/* The generated code of different processes merges by name, like any other. */
static inline const char *module_view_name(const struct module *module)
{
	return module->kind == MODULE_JIT ? "[JIT]" : module->name;
}

/* How much is asked of an address. Each includes the one before, and costs more. */
enum naming {
	NAMING_NONE,
	NAMING_SYMBOL,
	NAMING_INLINES,
	NAMING_LINES,
};

static inline enum naming naming_for(bool with_inlines, bool with_lines)
{
	return with_lines ? NAMING_LINES : with_inlines ? NAMING_INLINES : NAMING_SYMBOL;
}

/* OBJECT_FOUND for modules that have no binary. */
MUST_CHECK struct error *module_state(const struct module *module, enum object_state *ret);

/* `jit_entry` is as in struct frame. */
MUST_CHECK struct error *module_symbol(const struct module *module, u64 offset, u32 jit_entry,
				       struct symbol *ret);
MUST_CHECK struct error *module_source(const struct module *module, u64 offset, u32 jit_entry,
				       enum naming naming, struct source_stack *ret);
