/* Address ranges with a number each: the form of every lookup table in this layer. */
#pragma once

#include "base/vec.h"

struct span {
	u64 start;
	u32 size;
	u32 value;
};

typedef VEC(struct span) span_vec;

static inline bool span_holds(const struct span *span, u64 addr)
{
	return addr >= span->start && addr - span->start < span->size;
}

/* A size that does not fit is cut, which no real function or unit needs. */
static inline MUST_CHECK struct error *spans_add(span_vec *spans, u64 start, u64 size, u32 value)
{
	size = MIN(size, MIN(UINT32_MAX, UINT64_MAX - start));
	return vec_push(spans, (struct span){ start, size, value });
}

/* By start, keeping the order of equal ones. */
MUST_CHECK struct error *spans_sort(span_vec *spans);

/* Sorts the spans and cuts them so that none overlap. Where some did, the highest value stays. */
MUST_CHECK struct error *spans_flatten(span_vec *spans);

/* How many sorted spans start at or before `addr`. */
size_t spans_up_to(const span_vec *spans, u64 addr);

/* The span that holds `addr`, among sorted ones that do not overlap; or NULL. */
const struct span *spans_find(const span_vec *spans, u64 addr);

/*
 * Leads a search of many sorted spans to the few near an address, which spares most of its cache
 * misses. All zeros is the index of no spans.
 */
struct span_index {
	u32_vec below; /* for each block of addresses, how many spans start before it */
	u64 base;
	u32 block_bits;
};

MUST_CHECK struct error *span_index_build(struct span_index *index, const span_vec *spans);
void span_index_free(struct span_index *index);

/* As spans_up_to and spans_find. */
size_t span_index_up_to(const struct span_index *index, const span_vec *spans, u64 addr);
const struct span *span_index_find(const struct span_index *index, const span_vec *spans, u64 addr);
