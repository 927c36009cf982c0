/*
 * The rule cache. libdw's row for an address is reduced to the few bytes that most frames need,
 * and kept by object and offset, so all processes share it. Each thread has a cache of its own.
 */
#pragma once

#include "unwind/arch.h"
#include "unwind/frame.h"

enum rule_kind {
	RULE_FROM_SP,
	RULE_FROM_FP,
	RULE_GENERAL, /* only the row will do */
	RULE_OUTERMOST,
	RULE_TRAMPOLINE,
	RULE_NONE,
	RULE_NO_FRAME, /* none either, but this very instruction runs without a frame of its own */
	RULE_NO_BINARY,
};

struct rule {
	u64 key; /* 0 in an empty slot */
	const struct cfi_row *row;
	i32 cfa_offset;
	i32 return_offset; /* from the CFA */
	i32 fp_offset;	   /* from the CFA; 0 if the frame pointer is unchanged */
	u32 kind : 8;
	u32 ticket : TICKET_BITS; /* see struct frame */
};

/* Two rules to a cache line. A rule that is pushed out is found again in the object. */
#define RULE_SET_BITS 14
#define RULE_OFFSET_BITS 40

struct rule_cache {
	struct rule sets[1 << RULE_SET_BITS][2];
	struct rule uncached;
	u32 next_ticket, ticket_step;
};

MUST_CHECK struct error *rule_work_out(const struct arch *arch, const struct code_range *range,
				       u64 runtime_addr, struct rule *ret);

/* The rule lasts until the next call. */
static inline struct error *rule_find(struct rule_cache *cache, const struct arch *arch,
				      const struct code_range *range, u64 runtime_addr,
				      const struct rule **ret)
{
	u64 offset = runtime_addr - range->bias;
	u64 key = (u64)(range->id + 1) << RULE_OFFSET_BITS | offset;
	struct rule *set = cache->sets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_SET_BITS)];

	if (!range->object || offset >> RULE_OFFSET_BITS) {
		*ret = &cache->uncached;
		return rule_work_out(arch, range, runtime_addr, &cache->uncached);
	}
	*ret = &set[set[1].key == key];
	if ((*ret)->key == key)
		return NULL;
	set[1] = set[0];
	TRY(rule_work_out(arch, range, runtime_addr, &set[0]));
	set[0].key = key;
	if (cache->next_ticket >> TICKET_BITS == 0) {
		set[0].ticket = cache->next_ticket;
		cache->next_ticket += cache->ticket_step;
	}
	return NULL;
}
