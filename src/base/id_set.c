#include "base/id_set.h"

/* Sets of all types share this layout. */
typedef ID_SET(u8) __attribute__((may_alias)) any_set;

struct shape {
	size_t width, key_size;
	bool is_tree;
};

/* Trees are the hottest sets, and get code that is compiled for their nodes. */
#define FOR_EACH_SHAPE ALWAYS_INLINE

/* Below this many slots, room is cheaper than long probes and frequent rebuilding. */
#define SMALL_INDEX 65536

static bool is_crowded(const struct id_index *index)
{
	return index->count * 4 >= index->capacity * (index->capacity < SMALL_INDEX ? 2 : 3);
}

static bool needs_indexing(const struct shape *shape, const void *item, u32 id)
{
	u32 parent;

	if (!shape->is_tree)
		return true;
	memcpy(&parent, item, sizeof(parent));
	return parent + 1 != id;
}

static FOR_EACH_SHAPE void index_insert(struct id_index *index, const void *key, size_t key_size,
					u32 id)
{
	u64 hash = hash_bytes(key, key_size);
	size_t mask = index->capacity - 1, at = hash & mask;

	while (index->slots[at])
		at = (at + 1) & mask;
	index->slots[at] = ((u32)(hash >> 32) & ~index->id_mask) | (id + 1);
	index->count++;
}

static FOR_EACH_SHAPE struct error *index_rebuild(any_set *set, const struct shape *shape)
{
	struct id_index fresh = { .capacity = 16, .id_mask = UINT8_MAX };

	while (fresh.capacity * 3 < set->index.count * (fresh.capacity < SMALL_INDEX ? 24 : 8))
		fresh.capacity *= 2;
	while (fresh.id_mask / 8 < set->count && fresh.id_mask < UINT32_MAX)
		fresh.id_mask = fresh.id_mask * 2 + 1;
	fresh.slots = calloc(fresh.capacity, sizeof(*fresh.slots));
	if (!fresh.slots)
		return error_no_memory();
	free(set->index.slots);
	for (u32 id = 0; id < set->count; id++) {
		const u8 *item = set->items + id * shape->width;

		if (needs_indexing(shape, item, id))
			index_insert(&fresh, item, shape->key_size, id);
	}
	set->index = fresh;
	return NULL;
}

static FOR_EACH_SHAPE struct error *append(any_set *set, const void *item,
					   const struct shape *shape, u32 *ret)
{
	const struct id_index *index = &set->index;

	if (set->count >= NO_ID - 1)
		return error_no_memory();
	if (set->count == set->capacity)
		TRY(vec_grow(&set->items, &set->capacity, set->count, 1, shape->width));
	if (is_crowded(index) || set->count >= index->id_mask)
		TRY(index_rebuild(set, shape));
	*ret = set->count++;
	memcpy(set->items + *ret * shape->width, item, shape->width);
	if (needs_indexing(shape, item, *ret))
		index_insert(&set->index, item, shape->key_size, *ret);
	return NULL;
}

struct error *id_set_append(void *set, const void *item, size_t width, size_t key_size, u32 *ret)
{
	return append(set, item, &(struct shape){ width, key_size, false }, ret);
}

struct error *id_tree_append(void *set, const u32 node[2], u32 *ret)
{
	return append(set, node, &(struct shape){ 2 * sizeof(u32), 2 * sizeof(u32), true }, ret);
}

void id_set_free(void *set)
{
	any_set *any = set;

	free(any->items);
	free(any->index.slots);
	memset(any, 0, sizeof(*any));
}
