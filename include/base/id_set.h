/*
 * Interning of small structs: equal keys get the same id, and ids count up from 0 in order of
 * first appearance. The set is also a vector, so `set.items[id]` and vec_for_each work on it.
 *
 * The key is the leading bytes of an item, compared as memory, so it must hold no padding. The
 * rest of the item is the caller's to change. All zeros is an empty set.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

#define NO_ID UINT32_MAX

struct id_index {
	u32 *slots; /* id + 1, or 0 for empty */
	size_t capacity;
};

#define ID_SET(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
		struct id_index index;  \
	}

/* Finds the item whose first `key_size` bytes equal those of `*item`, or adds a copy of it. */
#define id_set_add_keyed(set, item, key_size, id_ret)                                             \
	({                                                                                        \
		__auto_type set_ = (set);                                                         \
		const __typeof__(*set_->items) *item_ = (item);                                   \
		u32 *id_ = (id_ret);                                                              \
		*id_ = id_set_find_keyed(set_, item_, key_size);                                  \
		*id_ != NO_ID ? NULL : id_set_append(set_, item_, sizeof(*item_), key_size, id_); \
	})

/* The id of a key, or NO_ID. */
#define id_set_find_keyed(set, item, key_size) \
	id_index_find(&(set)->index, (set)->items, sizeof(*(set)->items), item, key_size)

/* For sets whose items are all key. */
#define id_set_add(set, item, id_ret) id_set_add_keyed(set, item, sizeof(*(set)->items), id_ret)

/* Takes the address of a set of any type, so it also serves as a SCOPED guard. */
void id_set_free(void *set);

MUST_CHECK struct error *id_set_append(void *set, const void *item, size_t width, size_t key_size,
				       u32 *ret);

/* Inline, so that hashing and comparing are compiled for the key's size. */
static inline u32 id_index_find(const struct id_index *index, const void *items, size_t width,
				const void *key, size_t key_size)
{
	size_t mask = index->capacity - 1;

	if (!index->slots || !items)
		return NO_ID;
	for (size_t at = hash_bytes(key, key_size) & mask; index->slots[at]; at = (at + 1) & mask) {
		u32 id = index->slots[at] - 1;

		if (memcmp((const u8 *)items + id * width, key, key_size) == 0)
			return id;
	}
	return NO_ID;
}
