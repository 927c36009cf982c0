/* Puts the records of many rings into time order, holding no more of them than it must. */
#pragma once

#include "base/build_id.h"
#include "base/vec.h"
#include "perfdata/chunk.h"

struct held_record {
	u64 time_ns; /* 0 lets it pass at once */
	u64 sequence;
	const u8 *bytes;
	struct chunk *chunk;
	u64 offset;
	u16 size;
	struct build_id fingerprint;
};

/* All zeros is an empty queue. */
struct order {
	VEC(struct held_record) waiting, ready;
	size_t taken; /* of `ready` */
	size_t bytes; /* of the records that have not been taken */
	u64 sequence;
	u64 newest_ns, newest_at_last_round_ns;
	bool is_unsorted;
};

/* Retains the record's chunk. */
MUST_CHECK struct error *order_add(struct order *order, const struct held_record *record);

/* Records cross one FINISHED_ROUND but not two, so this releases up to the one before. */
MUST_CHECK struct error *order_end_round(struct order *order);

MUST_CHECK struct error *order_release(struct order *order, u64 up_to_ns);

/* For when memory is short: the order may suffer. */
MUST_CHECK struct error *order_release_half(struct order *order);

/* The next released record, with the reference to its chunk. False if there is none. */
bool order_take(struct order *order, struct held_record *ret);

void order_free(struct order *order);
