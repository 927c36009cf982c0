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
	/* 0 for empty. Else id + 1, with bits of the hash above it, which spare most comparisons.
	 */
	u32 *slots;
	size_t count, capacity;
	u32 id_mask;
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

/* Asks for the memory that a search for this key will begin with. */
#define id_set_expect(set, item, key_size) id_index_expect(&(set)->index, item, key_size)

/* For sets whose items are all key. */
#define id_set_add(set, item, id_ret) id_set_add_keyed(set, item, sizeof(*(set)->items), id_ret)

/* Takes the address of a set of any type, so it also serves as a SCOPED guard. */
void id_set_free(void *set);

MUST_CHECK struct error *id_set_append(void *set, const void *item, size_t width, size_t key_size,
				       u32 *ret);

static inline void id_index_expect(const struct id_index *index, const void *key, size_t key_size)
{
	if (index->slots)
		prefetch(&index->slots[hash_bytes(key, key_size) & (index->capacity - 1)], 1);
}

/* Inline, so that hashing and comparing are compiled for the key's size. */
static inline u32 id_index_find(const struct id_index *index, const void *items, size_t width,
				const void *key, size_t key_size)
{
	u64 hash = hash_bytes(key, key_size);
	size_t mask = index->capacity - 1;

	if (!index->slots || !items)
		return NO_ID;
	for (size_t at = hash & mask; index->slots[at]; at = (at + 1) & mask) {
		u32 id = (index->slots[at] & index->id_mask) - 1;

		if ((index->slots[at] ^ (u32)(hash >> 32)) <= index->id_mask &&
		    memcmp((const u8 *)items + id * width, key, key_size) == 0)
			return id;
	}
	return NO_ID;
}

/*
 * For a set of tree nodes, which are two u32: the parent's id and a label. Most nodes are added
 * straight after their parent. Those are found by their place, and never enter the index.
 */
#define id_tree_add(set, parent, label, id_ret)                                            \
	({                                                                                 \
		__auto_type tree_ = (set);                                                 \
		const u32 node_[2] = { (parent), (label) };                                \
		u32 *id_ = (id_ret);                                                       \
		_Static_assert(sizeof(*tree_->items) == sizeof(node_), "not a tree node"); \
		*id_ = id_tree_find(&tree_->index, tree_->items, tree_->count, node_);     \
		*id_ != NO_ID ? NULL : id_tree_append(tree_, node_, id_);                  \
	})

MUST_CHECK struct error *id_tree_append(void *set, const u32 node[2], u32 *ret);

static inline u32 id_tree_find(const struct id_index *index, const void *nodes, size_t count,
			       const u32 node[2])
{
	const size_t width = 2 * sizeof(u32);
	u32 next = node[0] + 1;

	if (next >= count)
		return NO_ID;
	if (memcmp((const u8 *)nodes + next * width, node, width) == 0)
		return next;
	return id_index_find(index, nodes, width, node, width);
}
