/* What unwinding takes in and gives out: places of code, frames, and why a stack ended. */
#pragma once

#include "base/vec.h"
#include "binary/jit.h"
#include "binary/object.h"

/* Packed recordings store these numbers. */
enum stack_end {
	STACK_WHOLE = 0,
	STACK_JOINED = 1,	    /* completed from an earlier sample of the thread */
	STACK_CUT = 2,		    /* deeper than its copy */
	STACK_NO_RULE = 3,	    /* met code with neither unwind data nor a frame pointer */
	STACK_NO_BINARY = 4,	    /* met a binary that is missing, or another build */
	STACK_NO_FRAME_POINTER = 5, /* the kernel's call chain broke off */
	STACK_TOO_DEEP = 6,	    /* for the kernel's limit on call chains, or for ours */
	STACK_NONE = 7,		    /* none was recorded */
	STACK_CHAIN = 8, /* the kernel's call chain; only its names tell if it is whole */
	STACK_END_COUNT,
};

/* A stretch of an address space that holds one piece of code. */
struct code_range {
	u64 start, end;
	u64 bias;	   /* an address less this is its offset */
	const void *owner; /* the finder's own handle, which frames carry */
	u32 id;		   /* of `object`; rules are cached under it */
	bool is_mapped;	   /* else nothing is known of this address */
	bool is_vdso;
	struct object *object; /* or NULL */
	struct jit *jit;       /* or NULL */
	const struct jit_entry *jit_entry;
};

/* One address space at one time. `find` always gives a range that holds the address. */
struct code_finder {
	struct error *(*find)(const struct code_finder *finder, u64 runtime_addr,
			      struct code_range *ret);
};

struct frame {
	u64 runtime_addr; /* inside the instruction: a return address less one */
	u64 sp;		  /* 0 if unknown */
	u64 offset;
	const void *owner;
	u32 jit_entry; /* its index plus one, or 0 */
	/* A return address from a call chain, which perf shows without the -1. */
	u32 is_chained : 1;
	/* If not 0: frames of one ticket lie at one place, so an array can stand in for a hash. */
	u32 ticket : 31;
};

typedef VEC(struct frame) frame_vec;

/* Field by field: a frame built aside and copied stalls the processor for longer than a step takes.
 */
static inline void frame_place(struct frame *frame, const struct code_range *range,
			       u64 runtime_addr)
{
	frame->runtime_addr = runtime_addr;
	frame->sp = 0;
	frame->offset = runtime_addr - range->bias;
	frame->owner = range->owner;
	frame->jit_entry = range->jit_entry ? range->jit_entry->index + 1 : 0;
	frame->is_chained = false;
	frame->ticket = 0;
}

/* Leaves `range` alone if it holds the address already. */
static inline struct error *code_find(const struct code_finder *finder, u64 runtime_addr,
				      struct code_range *range)
{
	if (runtime_addr - range->start < range->end - range->start)
		return NULL;
	return finder->find(finder, runtime_addr, range);
}
