#include "base/id_set.h"

/* Sets of all types share this layout. They are copied to it, since a cast would alias. */
typedef ID_SET(u8) any_set;

static void index_insert(struct id_index *index, const void *key, size_t key_size, u32 id)
{
	size_t mask = index->capacity - 1;
	size_t at = hash_bytes(key, key_size) & mask;

	while (index->slots[at])
		at = (at + 1) & mask;
	index->slots[at] = id + 1;
}

static struct error *index_grow(any_set *set, size_t width, size_t key_size)
{
	struct id_index bigger = { .capacity = MAX(set->index.capacity * 2, 16) };

	bigger.slots = calloc(bigger.capacity, sizeof(*bigger.slots));
	if (!bigger.slots)
		return error_no_memory();
	free(set->index.slots);
	for (u32 id = 0; id < set->count; id++)
		index_insert(&bigger, set->items + id * width, key_size, id);
	set->index = bigger;
	return NULL;
}

static struct error *append(any_set *set, const void *item, size_t width, size_t key_size, u32 *ret)
{
	if (set->count >= NO_ID - 1)
		return error_no_memory();
	if (set->count == set->capacity)
		TRY(vec_grow(&set->items, &set->capacity, set->count, 1, width));
	if (set->count * 8 >= set->index.capacity * 5)
		TRY(index_grow(set, width, key_size));
	*ret = set->count++;
	memcpy(set->items + *ret * width, item, width);
	index_insert(&set->index, item, key_size, *ret);
	return NULL;
}

struct error *id_set_append(void *set, const void *item, size_t width, size_t key_size, u32 *ret)
{
	struct error *err;
	any_set copy;

	memcpy(&copy, set, sizeof(copy));
	err = append(&copy, item, width, key_size, ret);
	memcpy(set, &copy, sizeof(copy));
	return err;
}

void id_set_free(void *set)
{
	any_set copy;

	memcpy(&copy, set, sizeof(copy));
	free(copy.items);
	free(copy.index.slots);
	memset(set, 0, sizeof(copy));
}
