/* A hash table from any u64 to a number or a pointer, with removal. All zeros is an empty one. */
#pragma once

#include "base/error.h"

struct table_slot {
	u64 key;
	union {
		u64 number;
		void *pointer;
	};
	bool used;
};

struct table {
	struct table_slot *slots;
	size_t count, capacity;
};

/* Slots move when the table changes. Returns NULL if the key is absent. */
struct table_slot *table_find(const struct table *table, u64 key);

/* The pointer stored under `key`, or NULL. */
void *table_pointer(const struct table *table, u64 key);

/* Finds the key's slot, adding one with a value of zero if there is none. */
MUST_CHECK struct error *table_slot(struct table *table, u64 key, struct table_slot **ret);

MUST_CHECK struct error *table_set_pointer(struct table *table, u64 key, void *pointer);
MUST_CHECK struct error *table_set_number(struct table *table, u64 key, u64 number);
void table_remove(struct table *table, u64 key);
void table_free(struct table *table);

/* The first used slot after `slot` (NULL to start), or NULL. The order is arbitrary. */
struct table_slot *table_next(const struct table *table, const struct table_slot *slot);

#define table_for_each(slot, table)                                   \
	for (struct table_slot *slot = table_next(table, NULL); slot; \
	     slot = table_next(table, slot))
