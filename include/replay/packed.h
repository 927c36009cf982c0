/*
 * The names inside a packed recording, in both directions. They bind an address in a process to a
 * location from that point of the file on, so reading them needs neither binaries nor maps.
 * doc/file-format.md has the encoding.
 */
#pragma once

#include "replay/modules.h"
#include "replay/stacks.h"

#define NAMES_MAX_SIZE (256 * MIB) /* of one attachment */

/* An address as a call chain holds it. */
struct chain_address {
	u64 addr;
	u32 pid;      /* UNKNOWN_PID in the kernel */
	u32 is_first; /* after its context marker, and so not a return address */
};

struct binding {
	struct chain_address address;
	u32 location;
	u32 unused;
};

typedef ID_SET(struct binding) binding_set;

/* Set `modules`, which must serve nobody else, and `stacks`; the rest starts as zeros. */
struct name_reader {
	struct modules *modules;
	struct stacks *stacks;
	struct sink pending; /* the pieces so far of an attachment */
	string_vec strings;
	VEC(struct module *) defined_modules;
	VEC(struct frame) locations;
	binding_set bindings;
};

MUST_CHECK struct error *name_reader_take(struct name_reader *reader,
					  const struct attachment_piece *piece);

/* Fills in a frame that has only its address. One that was never bound stays unknown. */
void name_reader_resolve(const struct name_reader *reader, const struct chain_address *address,
			 struct frame *frame);

void name_reader_free(struct name_reader *reader);

/* Set the first two fields; the rest starts as zeros. */
struct name_writer {
	struct stacks *stacks;
	enum naming naming;
	struct sink out; /* definitions that are not yet in the file */
	struct string_pool strings;
	struct table modules; /* their numbers in the file plus one, by address */
	u32_vec locations;    /* likewise, by id */
	u32 location_count;
	binding_set bindings;
};

/*
 * Makes sure that a reader will take `address` for `location`. Sets `*is_rebound` if that changes
 * what it meant, so that earlier samples must be in the file before these definitions are.
 */
MUST_CHECK struct error *name_writer_bind(struct name_writer *writer,
					  const struct chain_address *address, u32 location,
					  bool *is_rebound);

/* Counts as a change of meaning. */
void name_writer_unbind_all(struct name_writer *writer);

void name_writer_free(struct name_writer *writer);

enum name_operation {
	NAME_STRING = 1,
	NAME_MODULE = 2,
	NAME_LOCATION = 3,
	NAME_BIND = 4,
	NAME_UNBIND_ALL = 5,
};
