/*
 * Interned locations, and the stacks of recent samples. Ids follow the order of the samples, so
 * they are the same for any number of threads. A location is named once, and only when somebody
 * asks.
 *
 * A stack shares its outer nodes with its thread's previous one, but equal stacks can have
 * different ids: most stacks of addresses occur once, and looking for them costs more than keeping
 * them does.
 */
#pragma once

#include "base/arena.h"
#include "base/id_set.h"
#include "replay/module.h"
#include "unwind/frame.h"

/* The stack without frames, and the parent of every root. */
#define EMPTY_STACK 0

struct location {
	/* The key: */
	u64 offset;
	const struct module *module;
	u32 jit_entry;
	u32 is_chained; /* perf shows the offset plus one */

	struct symbol symbol;		   /* after stacks_name */
	const struct source_frame *source; /* likewise, if asked for; innermost first */
	u16 source_count;
	u8 naming; /* enum naming: how much is known so far */
};

/* How many frames a named location stands for. All but the last are inlined. */
static inline size_t location_depth(const struct location *location, bool with_inlines)
{
	return with_inlines && location->source_count ? location->source_count : 1;
}

/* One of them, innermost first. The function is NULL if the code has no name. */
struct source_frame location_frame(const struct location *location, bool with_inlines,
				   size_t index);

#define MADE_UP_NAME_SIZE 320

/* What views call code without a symbol: by its range in the unwind table, or else by its module.
 */
const char *location_made_up_name(const struct location *location, char buffer[MADE_UP_NAME_SIZE]);

struct stack_node {
	u32 parent; /* a lower id */
	u32 location;
};

/* Items move as the sets grow. */
struct stacks {
	ID_SET(struct location) locations;
	VEC(struct stack_node) nodes;
	u32_vec by_ticket; /* locations plus one */
	struct arena arena;
};

MUST_CHECK struct error *stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

MUST_CHECK struct error *stacks_locate(struct stacks *stacks, const struct frame *frame, u32 *ret);

/* Asks for the memory that pushing these frames, at least one and the leaf first, will need. */
void stacks_expect(const struct stacks *stacks, const struct frame *frames, size_t count);

/* The stack of `parent` with `frame` called from its leaf. */
MUST_CHECK struct error *stacks_push(struct stacks *stacks, u32 parent, const struct frame *frame,
				     u32 *ret);

/* The same for a location that is known. */
static inline MUST_CHECK struct error *stacks_add_node(struct stacks *stacks, u32 parent,
						       u32 location, u32 *ret)
{
	*ret = stacks->nodes.count;
	return vec_push(&stacks->nodes, (struct stack_node){ parent, location });
}

/* The stack without its kernel frames, unless it has no others. */
u32 stacks_user_part(const struct stacks *stacks, u32 stack);

/* Gives the location with at least that much known of it. */
MUST_CHECK struct error *stacks_name(struct stacks *stacks, u32 location, enum naming naming,
				     const struct location **ret);

/* Turns STACK_CHAIN into what the names of the outermost frames say. Other ends stay. */
MUST_CHECK struct error *stacks_judge(struct stacks *stacks, u32 stack, enum stack_end *end);
